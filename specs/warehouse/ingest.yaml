# Stages each source table every night. The assets that it produces start the marts.
id: warehouse_ingest
schedule: "0 3 * * *"
start: 2026-01-01
tasks:
  stage:
    for_each:
      customers: {table: customers, query: {$file: sql/customers.sql}}
      orders: {table: orders, query: {$file: sql/orders.sql}}
    use: staged_table
    inputs: {table: "${{ each.table }}", query: "${{ each.query }}"}
    produces: warehouse://staging/${{ each.table }}
tests:
  one table does not hold up the other:
    given: {stage.orders.count: fails}
    expect: {run: failed, tasks: {stage.orders: failed, stage.customers: success}}
