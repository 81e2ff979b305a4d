tasks:
  send:
    bash: |
      files=(a b)
      echo ${#files[@]}
