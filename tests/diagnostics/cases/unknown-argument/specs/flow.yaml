tasks:
  load:
    bash: load
    with: {pool_slot: 2}
