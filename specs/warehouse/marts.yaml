# Runs once both staged tables are new.
id: warehouse_marts
schedule:
  assets: [warehouse://staging/customers, warehouse://staging/orders]
tasks:
  revenue:
    use: staged_table
    inputs: {table: revenue_by_country, query: {$file: sql/revenue_by_country.sql}}
    produces: warehouse://marts/revenue
tests:
  a mart that is too small fails:
    given: {revenue.count: fails}
    expect: {run: failed, tasks: {revenue: failed}}
---
# Runs when the mart is new, or when finance says that it has corrected something.
id: warehouse_publish
schedule:
  assets: {any: [warehouse://marts/revenue, warehouse://finance/corrections]}
params:
  top: {type: integer, default: 3, minimum: 1, description: How many countries to name.}
tasks:
  read:
    sql: select country, revenue from revenue_by_country order by revenue desc
  summarize:
    python: warehouse_jobs.summarize
    args: {rows: {$output: read}}
tests:
  nothing is summarized without rows:
    given: {read: fails}
    expect: {tasks: {summarize: upstream_failed}}
