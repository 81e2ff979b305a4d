tasks:
  build: {bash: build, done_if: {file: /data/built}}
  copy: {bash: copy, needs: build}
  send: {bash: send, needs: copy, done_if: {file: /data/sent}}
