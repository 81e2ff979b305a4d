params: {address: nobody}
tasks:
  send:
    bash: send {{ params.address }}
