"""Makes a project's operator catalog from the user's own environment, for `dagspec catalog`."""
