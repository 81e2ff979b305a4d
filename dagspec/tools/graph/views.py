"""Defines the boxes and arrows of a drawing, whatever its format."""

from __future__ import annotations

from typing import NamedTuple


class Detail(NamedTuple):
    """One entry in the page's panel about a box. With `dag` it is a link to that DAG, and to its `box` if given."""

    heading: str
    text: str
    dag: str = ""
    box: str = ""


class Box(NamedTuple):
    """A DAG, a step, a generated task or an asset in a drawing. The text formats show only its first four fields.

    `kind` is dag, external, task, generated, other (a DAG seen from another), group, branch, arm or asset.
    """

    id: str
    kind: str
    title: str
    subtitle: str
    # A third line, such as a wait's worked date.
    note: str = ""
    # The id of the group, branch or arm that it is drawn in.
    parent: str = ""
    details: tuple[Detail, ...] = ()
    # Airflow's ids for what it stands for, which the search finds.
    task_ids: tuple[str, ...] = ()
    # The DAG and the box in it that a click leads to.
    leads_to: tuple[str, str] | None = None


class Arrow(NamedTuple):
    """An arrow between the ids of two boxes. `kind` is need, wait, child or asset."""

    source: str
    target: str
    kind: str = "need"
    label: str = ""


class View(NamedTuple):
    boxes: list[Box]
    arrows: list[Arrow]
