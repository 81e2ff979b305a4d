# A group that rebuilds one table from a query, and fails if the result is too small.
inputs:
  table: {type: string}
  query: {type: string}
  min_rows: {type: integer, default: 1}
tasks:
  drop:
    sql: drop table if exists ${{ inputs.table }}
  create:
    needs: drop
    sql: create table ${{ inputs.table }} as ${{ inputs.query }}
  count:
    needs: create
    operator: airflow.providers.common.sql.operators.sql.SQLCheckOperator
    with:
      conn_id: ${{ vars.warehouse }}
      sql: select count(*) >= ${{ inputs.min_rows }} from ${{ inputs.table }}
