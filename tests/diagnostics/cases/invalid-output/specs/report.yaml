tasks:
  load:
    tasks: {one: {bash: load}}
  send:
    bash: send
    env: {ROWS: {$output: load}}
