tasks:
  post:
    bash: post {{ ds }}
