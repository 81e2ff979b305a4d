tasks:
  load: {needs: send}
  check: {needs: load}
  send: {needs: check}
