schedule: "@daily"
start: 2026-01-01
tasks:
  tables: {id: list_tables, python: jobs.tables}
  per_table:
    expand: {table: {$output: tables}}
    tasks:
      copy:
        done_if: {file: "{{ item.table }}"}
        requires: {dump: {file: dump, fetch: {bash: fetch}}}
        bash: copy
  pairs: {python: jobs.pair, expand_kwargs: {$output: tables, key: pairs}}
  models: {group: jobs.Models, needs: per_table}
  outer:
    id: old
    tasks:
      exact: {id: alone, allow_failure: true, bash: x}
      inner: {tasks: {t: {waits_for: {task: outer.exact}}}}
