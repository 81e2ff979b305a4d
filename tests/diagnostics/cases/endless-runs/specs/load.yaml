tasks:
  load: {bash: load}
  next: {needs: load, trigger: report}
