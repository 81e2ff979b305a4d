"""The runs of a schedule, which upstream runs a run takes, and the inverse."""
