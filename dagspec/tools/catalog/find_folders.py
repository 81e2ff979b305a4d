"""Says where a Python finds its packages. It runs in the user's Python, and imports none of them."""

from __future__ import annotations

import json
import sys
from importlib.util import find_spec
from pathlib import Path


def main(request_file: str, answer_file: str) -> None:
    """Writes the folders of the path, and those of the requested top-level modules that an editable install has."""
    # The first entry is this script's own folder.
    folders = [entry for entry in sys.path if entry != str(Path(__file__).parent)]
    for name in json.loads(Path(request_file).read_text("utf-8")):
        spec = find_spec(name)
        places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
        folders += [str(Path(place).parent) for place in places if place]
    Path(answer_file).write_text(json.dumps(list(dict.fromkeys(folders))), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
