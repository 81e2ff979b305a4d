tasks:
  load:
    bash: |
      extract orders && load orders
      notify done
