"""Recognises characters that word processors, chat tools and input methods put in the place of ASCII ones."""

from __future__ import annotations

import unicodedata

# Full-width forms and odd spaces are not listed, since Unicode itself folds them.
_TYPOGRAPHY = str.maketrans("\u201c\u201d\u2018\u2019\u2013\u2014\u2212", "\"\"''---", "\u200b\u2060\ufeff")


def name_of(character: str) -> str:
    """Returns a character's Unicode name and code point, such as "en dash (U+2013)"."""
    return f"{unicodedata.name(character, 'character').lower()} (U+{ord(character):04X})"


def retyping_advice(text: str) -> str:
    """Returns the advice to retype a text in ASCII, if look-alikes are its only other characters.

    For any other text it returns "", so that real prose gets no such advice.
    """
    meant = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    if text.isascii() or not meant.isascii():
        return ""
    first = next(character for character in text if not character.isascii())
    return f"the {name_of(first)} in this is not the ASCII that it looks like; write {meant.strip()}"
