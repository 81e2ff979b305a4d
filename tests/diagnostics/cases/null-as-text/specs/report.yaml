params:
  region: {type: [string, "null"], default: null}
tasks:
  export:
    bash: export-orders --region "$REGION"
    env: {REGION: "{{ params.region }}"}
