tasks:
  send: {use: mail, inputs: {copies: many}}
