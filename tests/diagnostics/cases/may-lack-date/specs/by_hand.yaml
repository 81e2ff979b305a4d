tasks:
  load:
    bash: load {{ ds }}
