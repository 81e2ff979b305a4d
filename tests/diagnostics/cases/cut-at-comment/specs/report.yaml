tasks:
  tell:
    bash: notify --channel #data --now
  count:
    bash: echo "issue # 12"
