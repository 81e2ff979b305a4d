with: {fail_stop: true}
tasks:
  send:
    bash: send {{ execution_date }}
