tasks:
  upload:
    operator: airflow.providers.amazon.aws.hooks.s3.S3Hook
