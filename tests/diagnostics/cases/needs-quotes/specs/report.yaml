tasks:
  send:
    bash: {{ ds }}
