"""Works out facts about a project without changing it: what can happen in a run, and which runs there are."""
