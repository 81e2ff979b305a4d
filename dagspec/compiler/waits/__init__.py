"""Plans each `waits_for`: which task it senses, in which runs, and for how long."""
