tasks:
  send:
    bash: {$file: send.sh}
