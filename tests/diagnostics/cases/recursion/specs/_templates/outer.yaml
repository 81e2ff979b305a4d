tasks:
  inner: {use: outer}
