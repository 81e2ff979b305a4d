vars: {source: dev-shop}
environments:
  prod:
    vars: {sorce: shop}
