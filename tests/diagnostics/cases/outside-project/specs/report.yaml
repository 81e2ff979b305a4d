tasks:
  send:
    bash: {$file: ../secrets.txt}
