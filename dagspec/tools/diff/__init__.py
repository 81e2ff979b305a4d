"""Says what a change to the specs does, as Markdown for a pull request, for `dagspec diff`."""
