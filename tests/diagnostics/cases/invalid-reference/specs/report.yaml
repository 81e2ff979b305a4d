tasks:
  send:
    bash: send ${{ env.HOME }}
