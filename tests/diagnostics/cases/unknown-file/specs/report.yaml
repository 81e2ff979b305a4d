tasks:
  send:
    bash: {$file: sned.sh}
