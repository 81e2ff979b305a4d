params: {full: false}
tasks:
  load:
    if: {expr: params.full}
    then:
      wipe: {bash: wipe}
      full: {bash: load --all}
  route:
    switch: {python: jobs.size}
    cases:
      small: {one: {bash: one}}
      default: {}
  publish:
    needs: [load, route]
    defaults: {retries: 3}
    tasks:
      upload: {for_each: [eu, us], serial: true, bash: "upload ${{ each }}"}
      alert: {needs: upload, trigger_rule: one_failed, bash: alert}
