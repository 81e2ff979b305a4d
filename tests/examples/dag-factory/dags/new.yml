# In the style of dag-factory 1.x.
photos:
  schedule: {__type__: datetime.timedelta, hours: 6}
  start_date: "2025-03-01 06:30"
  params: {sizes: {small: 1}}
  on_failure_callback: {callback: alerts.page, team: media}
  tasks:
    - task_id: find
      decorator: airflow.sdk.task
      python_callable: media.find
      bucket: s3://$BUCKET/new
    - task_id: resize
      decorator: airflow.sdk.task
      python_callable: media.resize
      partial: {width: 200}
      expand: {photo: +find}
      outlets: [s3://media/small]
    - task_id: pod
      operator: airflow.providers.cncf.kubernetes.operators.pod.KubernetesPodOperator
      container_resources: {__type__: kubernetes.client.models.V1ResourceRequirements, limits: {cpu: "1"}}
      dependencies: [find, resize]
      trigger_rule: all_done
gallery:
  schedule: {datasets: "(s3://media/small & s3://media/text) | s3://media/rebuild"}
  tasks:
    - task_id: render
      operator: airflow.providers.common.sql.operators.sql.SQLExecuteQueryOperator
      conn_id: site
      sql: |
        delete from pages;
        insert into pages select * from photos;
