tasks:
  pick: {bash: echo 2}
  load:
    bash: load
    with: {skip_on_exit_code: {$output: pick}}
