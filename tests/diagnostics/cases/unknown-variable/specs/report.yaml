tasks:
  send:
    bash: send ${{ vars.buckt }}
