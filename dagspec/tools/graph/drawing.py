"""Defines the boxes and arrows of a drawing, and writes one as Mermaid or as DOT."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

_MERMAID_ARROWS = {"need": "-->", "wait": "-.->", "child": "==>", "asset": "--o"}
_MERMAID_BOXES = {"dag": "", "task": "", "generated": ":::generated", "external": ":::outside", "other": ":::outside"}
_DOT_BOXES = {"generated": ', style="rounded,dashed"', "external": ", shape=note", "other": ", shape=note"}
_DOT_ARROWS = {"wait": ", style=dashed", "child": ", style=bold", "asset": ", arrowhead=odot"}


class Detail(NamedTuple):
    """One entry in the page's panel about a box. With `dag` it is a link to that DAG, and to its `box` if given."""

    heading: str
    text: str
    dag: str = ""
    box: str = ""


class Box(NamedTuple):
    """A DAG, a step, a generated task or an asset in a drawing. The text formats show only its first four fields.

    `kind` is dag, external, task, generated, other (a DAG seen from another), group, branch, arm, asset or run
    (an external DAG's run as a whole).
    """

    id: str
    kind: str
    title: str
    subtitle: str
    # A third line, such as the example dates of a wait.
    note: str = ""
    # A last line, on a step that others wait for.
    mark: str = ""
    # The id of the group, branch or arm that it is drawn in.
    parent: str = ""
    details: tuple[Detail, ...] = ()
    # Airflow's ids for what it stands for, which the search finds.
    task_ids: tuple[str, ...] = ()
    # The DAG and the box in it that a click leads to.
    leads_to: tuple[str, str] | None = None

    @property
    def has_reach(self) -> bool:
        """Tells whether it stands for work in its own DAG, and so has tasks upstream and downstream."""
        return self.kind not in ("other", "asset")


class Arrow(NamedTuple):
    """An arrow between the ids of two boxes. `kind` is need, wait, child or asset."""

    source: str
    target: str
    kind: str = "need"
    label: str = ""


class Drawing(NamedTuple):
    boxes: list[Box]
    arrows: list[Arrow]


def contents_of(boxes: Sequence[Box]) -> dict[str, list[Box]]:
    """Returns, by each box's id, that box and those inside it at any depth."""
    parents = {box.id: box.parent for box in boxes}
    contents: dict[str, list[Box]] = {box.id: [] for box in boxes}
    for box in boxes:
        holder = box.id
        while holder:
            contents[holder].append(box)
            holder = parents[holder]
    return contents


def as_mermaid(drawing: Drawing) -> str:
    def label(*lines: str) -> str:
        safe = (re.sub(r"[^\w .,:/=@()-]|(?<!\w)_", lambda match: f"#{ord(match[0])};", line) for line in lines)
        return f'"{"<br>".join(safe)}"'

    names = {box.id: f"n{number}" for number, box in enumerate(drawing.boxes)}
    lines = ["flowchart LR"]
    for box in drawing.boxes:
        lines.append(f"  {names[box.id]}[{label(box.title, box.subtitle)}]{_MERMAID_BOXES[box.kind]}")
    for arrow in drawing.arrows:
        text = f"|{label(*arrow.label.splitlines())}|" if arrow.label else ""
        lines.append(f"  {names[arrow.source]} {_MERMAID_ARROWS[arrow.kind]}{text} {names[arrow.target]}")
    return "\n".join([*lines, "  classDef generated stroke-dasharray: 4 3", "  classDef outside fill: none", ""])


def as_dot(drawing: Drawing) -> str:
    def text(*lines: str) -> str:
        escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
        return '"' + "\\n".join(escaped) + '"'

    lines = ["digraph {", "  rankdir=LR", '  node [shape=box, style=rounded, fontname="sans-serif"]']
    for box in drawing.boxes:
        style = f"label={text(box.title, box.subtitle)}{_DOT_BOXES.get(box.kind, '')}"
        lines.append(f"  {text(box.id)} [{style}]")
    for arrow in drawing.arrows:
        style = f"label={text(*arrow.label.splitlines())}{_DOT_ARROWS.get(arrow.kind, '')}"
        lines.append(f"  {text(arrow.source)} -> {text(arrow.target)} [{style}]")
    return "\n".join([*lines, "}", ""])
