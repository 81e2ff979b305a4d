inputs:
  copies: {type: integer}
tasks:
  post:
    bash: post ${{ inputs.copies }}
