tasks:
  send: {trigger: mailer}
