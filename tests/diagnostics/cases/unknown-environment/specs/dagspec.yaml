environments:
  prod: {vars: {}}
