tasks:
  a: {done_if: {file: /a}, bash: a}
  b: {done_if: {file: /b}, bash: b}
  announce: {needs: [a, b], bash: announce}
