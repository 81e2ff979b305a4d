"""A glob means the same for files and for the keys in a bucket."""

import random

import pytest

from dagspec.runtime.check_globs import file_exists, key_matches


@pytest.mark.parametrize(
    ("key", "pattern", "expected"),
    [
        ("d/", "d/*", False),
        ("d/_temporary/0/part-0.parquet", "d/*.parquet", False),
        ("d/.part-0.parquet", "d/*.parquet", False),
        ("d/x.csv", "d/**/x.csv", True),
        ("d/a/b/x.csv", "d/**/x.csv", True),
        ("d/x.parquet/part-0", "d/*.parquet", True),
    ],
)
def test_a_key(key, pattern, expected):
    assert key_matches(key, pattern) is expected


def test_random_keys_answer_as_the_same_files_do(tmp_path):
    rng, answers = random.Random(1), []
    for number in range(60):
        key = "/".join(rng.choices(["a", "b.csv", ".c", "[a]"], k=rng.randint(1, 4))) + rng.choice(["", "", "/"])
        path = tmp_path / str(number) / key
        path.parent.mkdir(parents=True)
        path.mkdir() if key.endswith("/") else path.touch()
        for _ in range(30):
            pattern = "/".join(rng.choices(["a", "*", "**", "*.csv", ".*", "?", "[a]"], k=rng.randint(1, 3)))
            answers.append(file_exists(f"{tmp_path}/{number}/{pattern}"))
            assert key_matches(key, pattern) == answers[-1], (key, pattern)
    assert 0.1 < sum(answers) / len(answers) < 0.9
