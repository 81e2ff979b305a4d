"""Works out the runs of a schedule, which upstream runs a run takes, and which runs take an upstream run."""
