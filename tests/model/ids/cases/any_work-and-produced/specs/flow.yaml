tasks:
  build:
    produces: s3://lake/built
    tasks:
      a: {done_if: {file: /a}, bash: a}
      b: {done_if: {file: /b}, bash: b}
