tasks:
  build:
    requires:
      plain: {file: /a}
      fetched: {file: /b, fetch: {bash: get}}
      sometimes: {file: /c, fetch: {when: {file: /ready}, bash: get}}
    bash: build
