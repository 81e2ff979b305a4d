"""A spec's tasks, groups and branches for the interpreter, with all that follows from the spec alone."""

import json
from functools import cache, cached_property

PASSING_RULES = ("all_success", "none_failed", "none_failed_min_one_success")
HANDLER_RULES = ("one_failed", "all_failed", "all_skipped")
EARLY_RULES = ("one_success", "one_failed", "one_done", "always")


def read_steps(workflow):
    steps = {}

    def read(tasks, parent, arm, defaults):
        members = []
        for name, spec in tasks.items():
            step = Step(f"{parent.id}.{name}" if parent else name, _repeated(spec), parent, arm, defaults, steps)
            steps[step.id] = step
            inner = defaults | step.spec.get("defaults", {})
            step.arms = {arm: read(tasks, step, arm, inner) for arm, tasks in _arms_of(step.spec).items()}
            members.append(step)
        return members

    read(workflow["tasks"], None, "", workflow.get("defaults", {}))
    # In the order written, since of two teardowns only one can wait for what follows the other.
    for step in steps.values():
        if step.setups and "needs" not in step.spec:
            step.users_of_its_setups = _users_of_setups(step, steps.values())
    return steps


def _users_of_setups(teardown, steps):
    """All that comes after a setup, and does not itself come after the teardown."""

    @cache
    def before_its_start(step):
        earlier = step.needs + step.setups + step.users_of_its_setups
        return set().union(*map(before_its_end, earlier), before_its_start(step.parent) if step.parent else ())

    @cache
    def before_its_end(step):
        return {step}.union(before_its_start(step), *map(before_its_end, step.members))

    after_setups = [step for step in steps if not before_its_start(step).isdisjoint(teardown.setups)]
    return [step for step in after_setups if not step.setups and teardown not in before_its_end(step)]


def _repeated(spec):
    """`for_each` makes a group, and every other key goes to each of its members."""
    if "for_each" not in spec:
        return spec
    body = json.dumps({key: value for key, value in spec.items() if key not in ("for_each", "serial")})
    members = {name: json.loads(body.replace("${{ each }}", name)) for name in spec["for_each"]}
    return {"tasks": members, "serial": spec.get("serial", False)}


def _arms_of(spec):
    if "if" in spec:
        return {"then": spec["then"], "else": spec.get("else", {})}
    return {"": spec["tasks"]} if "tasks" in spec else spec.get("cases", {})


class Step:
    def __init__(self, step_id, spec, parent, arm, defaults, steps):
        self.id, self.spec, self.parent, self.arm, self._defaults, self._steps = (
            step_id, spec, parent, arm, defaults, steps,
        )  # fmt: skip
        self.kind = "group" if "tasks" in spec else "branch" if "if" in spec or "switch" in spec else "task"
        self.waits = spec.get("waits_for", [])
        self.arms = {}
        self.users_of_its_setups = []

    def setting(self, key):
        """`defaults` are for tasks, and not for the groups that hold them."""
        return self.spec.get(key, self._defaults.get(key) if self.kind == "task" else None)

    def find(self, name):
        """Siblings first, then outwards."""
        scopes = [f"{around.id}." for around in self.groups_around if "serial" not in around.spec]
        return next(self._steps[scope + name] for scope in [*scopes, ""] if scope + name in self._steps)

    def sources_in(self, key):
        return [self.find(value["$output"]) for value in self.spec.get(key, {}).values() if isinstance(value, dict)]

    @property
    def rule(self):
        return self.setting("trigger_rule") or "all_success"

    @property
    def is_empty_task(self):
        return self.kind == "task" and "python" not in self.spec

    @property
    def members(self):
        return [member for members in self.arms.values() for member in members]

    @property
    def siblings(self):
        return self.parent.arms[self.arm] if self.parent else []

    @cached_property
    def groups_around(self):
        return [self.parent, *self.parent.groups_around] if self.parent else []

    @cached_property
    def setups(self):
        return [self.find(name) for name in self.spec.get("teardown_for", ())]

    @cached_property
    def needs(self):
        needs = [*map(self.find, self.spec.get("needs", ())), *self.sources_in("args"), *self.sources_in("expand")]
        if self.parent and self.parent.spec.get("serial"):
            needs += self.siblings[: self.siblings.index(self)][-1:]
        return needs

    @property
    def is_plain_group(self):
        has_conditions = self.spec.keys() & {"done_if", "requires", "waits_for"}
        return self.kind == "group" and self.rule == "all_success" and not has_conditions

    @cached_property
    def needs_of_its_group(self):
        return self.parent.needs + self.parent.needs_taken_over if self.parent and self.parent.is_plain_group else []

    @cached_property
    def needs_taken_over(self):
        """Its group's needs, unless it is behind them through another member."""
        for need in self.needs:
            if not need.setups and not set(self.siblings).isdisjoint([need, *need.groups_around]):
                return []
        return self.needs_of_its_group

    @cached_property
    def is_handler(self):
        """Whether it is there for a failure or a skip, or follows a member that is."""
        if self.rule != "all_success":
            return self.rule in HANDLER_RULES
        return any(need.is_handler for need in self.needs if need in self.siblings)

    # New work

    @property
    def is_guarded(self):
        return any("done_if" in step.spec for step in [self, *self.groups_around])

    @property
    def can_have_new_work(self):
        return self.is_source_of_new_work or self.follows_new_work

    @cached_property
    def is_source_of_new_work(self):
        """Whether it has a `done_if`, or is a group of which that is the only news."""
        if "done_if" in self.spec:
            return True
        return not self.follows_new_work and any(member.is_source_of_new_work for member in self.members)

    @cached_property
    def follows_new_work(self):
        """Whether it runs only in a run in which a `done_if` before it, or around it, has new work."""
        if "done_if" in self.spec:
            return False
        if self.is_guarded:
            return True
        followed = {need for member in self.members if member.rule in PASSING_RULES for need in member.needs}
        if any(member.follows_new_work for member in self.members if member not in followed):
            return True
        return not self.setups and self._starts_on_new_work

    @cached_property
    def _starts_on_new_work(self):
        gated = next((around for around in self.groups_around if not around.is_plain_group), None)
        if gated and gated._starts_on_new_work:
            return True
        if self.is_plain_group:
            return False
        if self.rule == "all_success":
            needs = self.needs + self.needs_taken_over
        else:
            needs = self.needs_of_its_group if self.needs else []
        return any(need.can_have_new_work for need in needs)
