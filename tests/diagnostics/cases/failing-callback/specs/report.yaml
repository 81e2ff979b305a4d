tasks:
  load:
    bash: ./load
    on_failure: {python: alerts.notify, args: {chanel: data}}
