doc: |
  # Actions
  One task of each kind, in a text that is long enough to be written over several lines.
owner: data
tags: [example]
params:
  full: false
  region: {type: string, enum: [eu, us], default: eu}
max_active_tasks: 4
timeout: 6h
on_failure: jobs.notify
with: {dag_display_name: Every action}
tasks:
  create: {bash: ./create.sh, env: {SCRIPT: setup.sh}, pool: small, priority: 5}
  tables: {needs: create, python: jobs.tables, args: {region: "{{ params.region }}"}, timeout: 10m}
  copy:
    python: jobs.copy
    expand: {table: {$output: tables, key: names}}
    on_retry: {python: jobs.notify, args: {channel: retries}}
  count: {needs: copy, sql: select count(*) from t, conn: db, allow_failure: true}
  arrived: {wait_until: {http: /ready, conn: vendor}, poll: 5m, give_up_after: 2h}
  call:
    needs: [arrived, count]
    operator: airflow.providers.http.operators.http.HttpOperator
    with:
      endpoint: /done
      data: {$output: count}
      response_check: {$ref: jobs.is_fine}
      max_retry_delay: {$duration: 1h}
      resources: {cpus: 0.5}
  drop: {bash: drop, teardown_for: create}
