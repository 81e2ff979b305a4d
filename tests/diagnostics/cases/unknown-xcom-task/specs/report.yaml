tasks:
  orders:
    tasks:
      count: {bash: count-orders}
      announce:
        needs: count
        bash: announce "$ROWS"
        env: {ROWS: "{{ ti.xcom_pull(task_ids='count') }}"}
