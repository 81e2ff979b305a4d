"""From files to YAML values with positions, with defaults, variables, templates and repeats worked in."""
