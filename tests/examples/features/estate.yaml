# One DAG per chain, with a chain's own tasks, ids that stay, and a group for each table.
for_each: {$json: chains.json}
as: [chain, settings]
id: parse_${{ chain }}
tasks:
  blocks: {bash: "blocks ${{ chain }}"}
  traces: {needs: blocks, enabled: "${{ settings.traces }}", bash: traces}
  load:
    needs: traces
    for_each: {$files: "layers/*.sql"}
    as: [layer, path]
    id: load_${{ chain }}_${{ layer }}
    sql: [begin, {$file: "${{ path }}"}, commit]
    conn: warehouse
  per_table:
    enabled: {not: {equal: ["${{ chain }}", btc]}}
    needs: load
    expand_kwargs: [{table: logs, days: 7}, {table: calls, days: 1}]
    tasks:
      blocks: {needs: /blocks, env: {TABLE: {$item: table}}, bash: 'count "$TABLE"'}
      old: {if: {expr: item.days > 1}, then: {prune: {needs: blocks, bash: "prune {{ item.table }}"}}}
  checks: {needs: per_table, group: own_groups.checks, with: {names: [sums, gaps]}, defaults: {retries: 2}}
