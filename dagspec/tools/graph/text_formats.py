"""Mermaid and DOT."""

from __future__ import annotations

import re

from dagspec.tools.graph.views import View

_MERMAID_ARROWS = {"need": "-->", "wait": "-.->", "child": "==>", "asset": "--o"}
_DOT_BOXES = {"generated": ', style="rounded,dashed"', "external": ", shape=note", "other": ", shape=note"}
_DOT_ARROWS = {"wait": ", style=dashed", "child": ", style=bold", "asset": ", arrowhead=odot"}


def as_mermaid(view: View) -> str:
    def label(*lines: str) -> str:
        safe = (re.sub(r"[^\w .,:/=@()-]|(?<!\w)_", lambda match: f"#{ord(match[0])};", line) for line in lines)
        return f'"{"<br>".join(safe)}"'

    names = {box.id: f"n{number}" for number, box in enumerate(view.boxes)}
    lines = ["flowchart LR"]
    for box in view.boxes:
        style = "" if box.kind in {"dag", "task"} else ":::generated" if box.kind == "generated" else ":::outside"
        lines.append(f"  {names[box.id]}[{label(box.title, box.subtitle)}]{style}")
    for arrow in view.arrows:
        text = f"|{label(*arrow.label.splitlines())}|" if arrow.label else ""
        lines.append(f"  {names[arrow.source]} {_MERMAID_ARROWS[arrow.kind]}{text} {names[arrow.target]}")
    return "\n".join([*lines, "  classDef generated stroke-dasharray: 4 3", "  classDef outside fill: none", ""])


def as_dot(view: View) -> str:
    def text(*lines: str) -> str:
        return (
            '"'
            + "\\n".join(line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
            + '"'
        )

    lines = ["digraph {", "  rankdir=LR", '  node [shape=box, style=rounded, fontname="sans-serif"]']
    lines += [
        f"  {text(box.id)} [label={text(box.title, box.subtitle)}{_DOT_BOXES.get(box.kind, '')}]" for box in view.boxes
    ]
    for arrow in view.arrows:
        style = f"label={text(*arrow.label.splitlines())}{_DOT_ARROWS.get(arrow.kind, '')}"
        lines.append(f"  {text(arrow.source)} -> {text(arrow.target)} [{style}]")
    return "\n".join([*lines, "}", ""])
