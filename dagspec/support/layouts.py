"""Loads the layouts: Jinja files that arrange text which is already printed, and that quote nothing themselves."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jinja2

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel has the templates and the pins inside the package; a checkout has them beside it.
LAYOUTS = next(folder for folder in (_PACKAGE / "templates", _PACKAGE.parent / "templates") if folder.is_dir())
CONSTRAINTS = LAYOUTS.with_name("constraints")
RUNTIME_SOURCE = _PACKAGE / "runtime"


@cache
def layout(name: str) -> jinja2.Template:
    import jinja2  # Imported late: `lint`, and a build in which nothing has changed, start sooner.

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(LAYOUTS),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(name)
