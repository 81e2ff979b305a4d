tasks:
  pick:
    if: {file: /full}
    then:
      a: {done_if: {file: /a}, bash: a}
    else:
      b: {bash: b}
  announce: {needs: pick, bash: announce}
