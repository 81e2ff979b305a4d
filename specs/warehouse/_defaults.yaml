# For every workflow in this folder.
owner: data-platform
tags: [warehouse]
timezone: Europe/Berlin
max_active_runs: 1
defaults:
  retries: 2
  retry_delay: 10m
  conn: ${{ vars.warehouse }}
  on_failure: warehouse_jobs.report_failure
