tasks:
  load:
    operator: airflow.providers.postgres.operators.postgres.PostgresOperator
  wait:
    operator: airflow.providers.amazon.aws.sensors.s3.S3KeySenser
