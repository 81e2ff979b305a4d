"""Says what a change to the specs does, as Markdown for a pull request or as JSON, for `dagspec diff`.

`compare.py` pairs the old with the new (`matching.py`), asks the other modules for their findings in each environment,
and merges those that are equal. `formats.py` prints the result.
"""
