tasks:
  send:
    bash: send ${{ vars.source }}
