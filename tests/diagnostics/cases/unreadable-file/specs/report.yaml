tasks:
  send:
    bash: {$file: scripts}
