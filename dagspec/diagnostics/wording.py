"""Small pieces of English that messages share."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

MOST_CHOICES_SHOWN = 12
MOST_CHOICES_COMPARED = 2000
LONGEST_QUOTE = 80


def quoted(text: object) -> str:
    shown = str(text)
    return repr(shown if len(shown) <= LONGEST_QUOTE else shown[: LONGEST_QUOTE - 3] + "...")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(words: Iterable[str], last: str = "and", most: int = MOST_CHOICES_SHOWN) -> str:
    shown = list(words)
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most} more"]
    return "".join(shown) if len(shown) < 2 else f"{', '.join(shown[:-1])} {last} {shown[-1]}"


def closest(word: str, choices: Iterable[str]) -> str | None:
    by_folded = {choice.casefold(): choice for choice in islice(choices, MOST_CHOICES_COMPARED)}
    matches = get_close_matches(word[:250].casefold(), by_folded, n=1, cutoff=0.7)
    return by_folded[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """The help line for a name that is none of the choices."""
    known = list(choices)
    if match := closest(word, known):
        return f"did you mean {quoted(match)}?"
    listed = f"choose from {listing(map(quoted, known), 'or')}" if known else ""
    return "; ".join(filter(None, [listed, otherwise]))
