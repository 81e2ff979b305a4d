tasks:
  arrived: {wait_until: {file: /data/orders.csv}, poll: 2s}
