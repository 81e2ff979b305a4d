tasks:
  load:
    if: {bash: is-monday}
    then: {full: {bash: full}}
    else: {delta: {bash: delta}}
  send: {needs: [load.full, load.delta]}
