tasks:
  hold: {operator: pauses.Hold}
