"""Provides the small pieces of English that messages share."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches
from itertools import islice

MOST_CHOICES_SHOWN = 12
MOST_CHOICES_COMPARED = 2000
LONGEST_QUOTE = 80
# Follows each advice to write catchup: true, which can start thousands of runs.
CATCHUP_MAKES = "which makes every run since 'start'"
# Full-width forms and odd spaces are not listed, since Unicode itself folds them.
_TYPOGRAPHY = str.maketrans("\u201c\u201d\u2018\u2019\u2013\u2014\u2212", "\"\"''---", "\u200b\u2060\ufeff")


def quoted(text: object) -> str:
    """Returns the text in quotes, shortened if it is long."""
    shown = str(text)
    return repr(shown if len(shown) <= LONGEST_QUOTE else shown[: LONGEST_QUOTE - 3] + "...")


def plural(count: int, noun: str) -> str:
    """Returns a count with its noun, such as "1 task" or "2 tasks"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(words: Iterable[str], last: str = "and", most: int = MOST_CHOICES_SHOWN) -> str:
    """Joins words as in "a, b and c". `last` is the final conjunction, and words beyond `most` are only counted."""
    shown = list(words)
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most} more"]
    return "".join(shown) if len(shown) < 2 else f"{', '.join(shown[:-1])} {last} {shown[-1]}"


def closest(word: str, choices: Iterable[str]) -> str | None:
    """Returns the choice that the word is probably a misspelling of, or None if no choice is similar."""
    by_folded = {choice.casefold(): choice for choice in islice(choices, MOST_CHOICES_COMPARED)}
    matches = get_close_matches(word[:250].casefold(), by_folded, n=1, cutoff=0.7)
    return by_folded[matches[0]] if matches else None


def is_slip_of(word: str, meant: str) -> bool:
    """Tells whether the word is a typo of `meant`: it differs only in case, or in at most two letters."""
    edits = SequenceMatcher(None, word.casefold(), meant.casefold()).get_opcodes()
    return sum(max(a_end - a, b_end - b) for kind, a, a_end, b, b_end in edits if kind != "equal") <= 2


class Guess(str):
    """Holds a help line together with the name that was probably meant, which an editor offers as a fix."""

    meant: str


def guess(meant: str, words: str) -> str:
    line = Guess(words)
    line.meant = meant
    return line


def did_you_mean(meant: str, shown: str = "") -> str:
    return guess(meant, f"did you mean {shown or quoted(meant)}?")


def suggest(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """Returns the help line for a name that is none of the choices.

    It names a similar choice, or else lists the choices and adds `otherwise`.
    """
    known = list(choices)
    if match := closest(word, known):
        return did_you_mean(match)
    listed = f"choose from {listing(map(quoted, known), 'or')}" if known else ""
    return "; ".join(filter(None, [listed, otherwise]))


def name_of_character(character: str) -> str:
    """Returns a character's Unicode name and code point, such as "en dash (U+2013)"."""
    return f"{unicodedata.name(character, 'character').lower()} (U+{ord(character):04X})"


def retyping_advice(text: str) -> str:
    """Returns the advice to retype a text in ASCII, if look-alikes are its only other characters.

    Word processors and chat tools put in such characters, as a curly quote for a straight one. For any other text it
    returns "", so that real prose gets no such advice.
    """
    meant = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    if text.isascii() or not meant.isascii():
        return ""
    first = next(character for character in text if not character.isascii())
    return f"the {name_of_character(first)} in this is not the ASCII that it looks like; write {meant.strip()}"
