"""Says parts of a random workflow in other ways, and switches some off. The interpreter reads all of these itself."""

from tests.meaning.steps import FILES, arms_of


def respelt(dag_id, workflow, rng):
    """`rng` is not the one that wrote the workflow, so that a seed's structure does not depend on its spelling."""
    chances = {key: rng.choice([0, 0, 0.3]) for key in ("id", "enabled", "slash", "as", "file", "kwargs")}

    def drawn(key, factor=1):
        return rng.random() < chances[key] * factor

    def visit(tasks, prefix):
        for name, spec in tasks.items():
            _respell_step(name, spec, tasks.keys(), prefix, drawn, rng)
            for members in arms_of(spec).values():
                visit(members, f"{prefix}{name}.")

    visit(workflow["tasks"], "")
    if drawn("as", 2):
        return {
            "for_each": {dag_id: True, "other": False},
            "as": ["dag", "wanted"],
            "id": "${{ dag }}",
            "enabled": "${{ wanted }}",
            **workflow,
        }
    return workflow


def _respell_step(name, spec, siblings, prefix, drawn, rng):
    if "needs" in spec and drawn("slash"):
        spec["needs"] = [f"/{prefix}{need}" if need in siblings else f"/{need}" for need in spec["needs"]]
    if "for_each" in spec and drawn("file", 2):
        spec["for_each"] = {"$files": "members/*.txt"}
    if "for_each" in spec and (isinstance(spec["for_each"], dict) or drawn("as", 2)):
        spec["as"] = ["member", "value"]
        spec["args"]["name"] = spec["args"]["name"].replace("each", "member")
    if drawn("id", 1.5):
        spec["id"] = f"id_{name}" + ("_${{ member }}" if "as" in spec else "_${{ each }}" if "for_each" in spec else "")
    if drawn("enabled", 0.5):
        spec["enabled"] = rng.choice([False, {"not": True}, {"equal": ["a", "b"]}, {"equal": [1, "1"]}])
        if "as" in spec and rng.random() < 0.7:
            spec["enabled"] = {"equal": ["${{ member }}", rng.choice("ab")]}
    if "expand" in spec:
        _respell_list(spec, drawn)


def _respell_list(spec, drawn):
    items = spec["expand"]["item"]
    if items == FILES["items.json"] and drawn("file", 3):
        spec["expand"]["item"] = {"$json": "items.json"}
    elif (isinstance(items, list) or "key" in items) and drawn("kwargs", 3):
        del spec["expand"]
        spec["expand_kwargs"] = (
            [{"item": item} for item in items] if isinstance(items, list) else items | {"key": "kwargs"}
        )
