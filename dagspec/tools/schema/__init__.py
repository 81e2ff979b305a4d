"""Makes the JSON Schema for editors, for `dagspec schema` and `dagspec init`."""
