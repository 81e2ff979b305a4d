"""Writes a view as Mermaid or as DOT."""

from __future__ import annotations

import re

from dagspec.tools.graph.views import View

_MERMAID_ARROWS = {"need": "-->", "wait": "-.->", "child": "==>", "asset": "--o"}
_MERMAID_BOXES = {"dag": "", "task": "", "generated": ":::generated", "external": ":::outside", "other": ":::outside"}
_DOT_BOXES = {"generated": ', style="rounded,dashed"', "external": ", shape=note", "other": ", shape=note"}
_DOT_ARROWS = {"wait": ", style=dashed", "child": ", style=bold", "asset": ", arrowhead=odot"}


def as_mermaid(view: View) -> str:
    def label(*lines: str) -> str:
        safe = (re.sub(r"[^\w .,:/=@()-]|(?<!\w)_", lambda match: f"#{ord(match[0])};", line) for line in lines)
        return f'"{"<br>".join(safe)}"'

    names = {box.id: f"n{number}" for number, box in enumerate(view.boxes)}
    lines = ["flowchart LR"]
    for box in view.boxes:
        lines.append(f"  {names[box.id]}[{label(box.title, box.subtitle)}]{_MERMAID_BOXES[box.kind]}")
    for arrow in view.arrows:
        text = f"|{label(*arrow.label.splitlines())}|" if arrow.label else ""
        lines.append(f"  {names[arrow.source]} {_MERMAID_ARROWS[arrow.kind]}{text} {names[arrow.target]}")
    return "\n".join([*lines, "  classDef generated stroke-dasharray: 4 3", "  classDef outside fill: none", ""])


def as_dot(view: View) -> str:
    def text(*lines: str) -> str:
        escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
        return '"' + "\\n".join(escaped) + '"'

    lines = ["digraph {", "  rankdir=LR", '  node [shape=box, style=rounded, fontname="sans-serif"]']
    for box in view.boxes:
        style = f"label={text(box.title, box.subtitle)}{_DOT_BOXES.get(box.kind, '')}"
        lines.append(f"  {text(box.id)} [{style}]")
    for arrow in view.arrows:
        style = f"label={text(*arrow.label.splitlines())}{_DOT_ARROWS.get(arrow.kind, '')}"
        lines.append(f"  {text(arrow.source)} -> {text(arrow.target)} [{style}]")
    return "\n".join([*lines, "}", ""])
