"""Provides binary decision diagrams, which hold a formula over many yes/no choices without listing combinations."""

from __future__ import annotations

from collections.abc import Iterable

FALSE, TRUE = 0, 1
_MOST_STEPS = 300_000
# Where a node holds its two branches.
_LOW, _HIGH = 1, 2


class TooIntricateError(Exception):
    """The formulas outgrew their budget."""


class Diagrams:
    """Builds and evaluates formulas. A formula is an int: the index of its root node.

    A node is a choice, the formula that applies if the choice is false (`low`), and the one if it is true (`high`).
    Later choices stand nearer the root, so extending a chain of conditions costs one node.
    """

    def __init__(self) -> None:
        self._nodes: list[tuple[int, int, int]] = [(0, FALSE, FALSE), (0, TRUE, TRUE)]
        self._known: dict[tuple[int, int, int], int] = {}
        self._results: dict[tuple[int, int, int], int] = {}
        self._choices = 0

    def choice(self) -> int:
        """Makes a new yes/no choice, and returns the formula that holds when it is true."""
        self._choices += 1
        return self._node(self._choices, FALSE, TRUE)

    def all(self, values: Iterable[int]) -> int:
        result = TRUE
        for value in values:
            result = self._if(value, result, FALSE)
        return result

    def any(self, values: Iterable[int]) -> int:
        result = FALSE
        for value in values:
            result = self._if(value, TRUE, result)
        return result

    def negate(self, value: int) -> int:
        return self._if(value, FALSE, TRUE)

    def witness(self, formula: int) -> set[int]:
        """Returns the choices to make true so that the formula holds, if it can. It leaves a choice false if it may."""
        chosen = set()
        while formula > TRUE:
            choice, low, high = self._nodes[formula]
            if low == FALSE:
                chosen.add(choice)
            formula = high if low == FALSE else low
        return chosen

    def holds(self, formula: int, chosen: set[int]) -> bool:
        """Tells whether the formula holds when just the `chosen` choices are true."""
        while formula > TRUE:
            choice, low, high = self._nodes[formula]
            formula = high if choice in chosen else low
        return formula == TRUE

    def _node(self, choice: int, low: int, high: int) -> int:
        """Returns the formula for this node. Equal nodes are shared, so equal formulas are the same int."""
        if low == high:
            return low
        if (choice, low, high) not in self._known:
            self._known[choice, low, high] = len(self._nodes)
            self._nodes.append((choice, low, high))
        return self._known[choice, low, high]

    def _if(self, test: int, then: int, otherwise: int) -> int:
        """Returns the formula that is `then` where `test` holds, and `otherwise` elsewhere."""
        if test <= TRUE or then == otherwise:
            return then if test else otherwise
        if (then, otherwise) == (TRUE, FALSE):
            return test
        key = (test, then, otherwise)
        if key not in self._results:
            if len(self._results) > _MOST_STEPS:
                raise TooIntricateError
            top = max(self._nodes[formula][0] for formula in key)
            low, high = (
                self._if(*[self._nodes[part][side] if self._nodes[part][0] == top else part for part in key])
                for side in (_LOW, _HIGH)
            )
            self._results[key] = self._node(top, low, high)
        return self._results[key]
