"""Makes names for the modules, functions and steps that an import has to name itself."""

from __future__ import annotations

import keyword
import re
from collections.abc import Container


def identifier(text: str) -> str:
    name = re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_") or "value"
    return f"_{name}" if name[0].isdigit() or keyword.iskeyword(name) else name


def unused(name: str, taken: Container[str]) -> str:
    """Returns the name, with a number behind it if it is taken."""
    number, candidate = 1, name
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate
