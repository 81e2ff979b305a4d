tasks:
  send:
    bash: !include send.sh
