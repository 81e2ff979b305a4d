tasks:
  send:
    trigger: {dag: mailer, conf: {adress: me}}
