tasks:
  release:
    if: {bash: is-prod}
    then:
      deploy: {bash: deploy}
      else:
        bash: wipe-sandbox
