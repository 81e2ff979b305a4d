tasks:
  load: {bash: ./load.sh}
  totals: {sql: totals.sql, conn: warehouse}
