"""Valid projects with a few things changed at random: in their values, their structure or their bytes."""

import copy
import json

import yaml

from dagspec.language.spec.json_schema import MODELS
from dagspec.language.spec.model import keys_of
from tests.harness.projects import EXAMPLES, SPECS, read_files

PROJECTS = [read_files(SPECS), read_files(EXAMPLES / "features")]
KEYS = sorted(
    {key for model in MODELS for key in keys_of(model)}
    | {"$output", "$item", "$file", "$files", "$json", "$ref", "$object", "<<", "any", "type"}
)
VALUES = [
    None,
    True,
    0,
    -1,
    2,
    10**30,
    1.5,
    "",
    " ",
    "x",
    "all",
    "1h",
    "-1d",
    "0s",
    "@once",
    "* * * * *",
    "0 0 29 2 *",
    "9999-12-31",
]
VALUES += [
    "1970-01-01",
    "2200-12-31",
    "${{ vars }}",
    "${{ each }}",
    "{{",
    "{{ ds }}",
    "a.b",
    "a/b",
    "..",
    "latest",
    "same_period",
]
VALUES += [
    [],
    {},
    [[]],
    [None],
    {"a": {}},
    {"every": "1s"},
    {"every": "3000d"},
    {"$output": "create"},
    {"$file": "x"},
    {"$files": "**"},
    {"$item": "table"},
    {"not": True},
    "Asia/Tokyo",
]
PIECES = [
    b"\t",
    b"\n",
    b": ",
    b"- ",
    b"{",
    b"[",
    b"'",
    b'"',
    b"&a ",
    b"*a",
    b"!",
    b"|",
    b"? ",
    b"---\n",
    b"\xff",
    b"\x01",
    b"${{",
    b"#",
]


def mutated_project(rng):
    files = dict(rng.choice(PROJECTS))
    name = rng.choice([name for name in files if name.endswith(".yaml")])
    if rng.random() < 0.2:
        at = rng.randrange(len(files[name]))
        files[name] = files[name][:at] + rng.choice([b"", *PIECES]) + files[name][at + rng.choice([0, 1, 9]) :]
        return files
    documents = list(yaml.load_all(files[name], yaml.CSafeLoader))
    for _ in range(rng.randint(1, 3)):
        change_at_random(rng, documents)
    files[name] = "\n---\n".join(json.dumps(document, default=str) for document in documents).encode()
    return files


def change_at_random(rng, documents):
    places = [(documents, index) for index in range(len(documents))]
    for holder, key in places:
        inner = holder[key]
        places += [
            (inner, one)
            for one in (inner if isinstance(inner, dict) else range(len(inner)) if isinstance(inner, list) else ())
        ]
    (holder, key), (other, other_key) = rng.choice(places), rng.choice(places)
    value = copy.deepcopy(rng.choice([rng.choice(VALUES), other[other_key]]))
    how = rng.random()
    if how < 0.5 or not isinstance(holder, dict):
        holder[key] = value
    elif how < 0.65:
        del holder[key]
    elif how < 0.8 and isinstance(other_key, str):
        holder[other_key] = copy.deepcopy(other[other_key])
    else:
        holder[rng.choice(KEYS)] = value
