tasks:
  send: {bash: send, trigger_rule: all_sucess}
