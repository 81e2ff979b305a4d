schedule: "@daily"
start: 2026-01-01
tasks:
  t:
    waits_for:
      - {dag: up, task: load, poll: 5m}
      - {dag: up, task: load, poll: 90.5s}
      - {dag: up, task: load, give_up_after: 3h}
      - {dag: up, task: load, pool: sensors}
      - {dag: up, task: load, with: {priority_weight: 3, doc_md: "it's \"日本\"\n", exponential_backoff: true}}
      - {dag: up, task: load, with: {executor_config: {limits: [1.5, null, []], empty: {}}}}
      - {dag: up, task: load, with: {max_wait: {$duration: 1d2h}, retry_delay: {$duration: 0s}}}
      - {dag: up, task: load, with: {executor_config: {a: {$duration: -90.5s}, b: {$duration: 2d}}}}
      - {dag: up, task: load, with: {on_failure_callback: {$ref: company.alerts.page}}}
      - {dag: up, task: load, with: {on_failure_callback: {$object: company.alerts.Pager}}}
      - {dag: up, task: load, with: {on_failure_callback: {$object: company.alerts.Pager, args: [team]}}}
      - dag: up
        task: load
        with:
          on_failure_callback:
            $object: company.alerts.Pager
            args: [team, {$ref: company.alerts.URGENT}]
            with: {via: {$object: company.alerts.Phone, with: {number: 112}}}
  group:
    defaults: {retries: 4}
    tasks:
      t: {waits_for: up/load}
