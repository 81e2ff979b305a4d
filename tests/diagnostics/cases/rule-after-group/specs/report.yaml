tasks:
  mirrors:
    tasks:
      east: {bash: pull east}
      west: {bash: pull west}
  load: {needs: mirrors, trigger_rule: one_success, bash: load}
