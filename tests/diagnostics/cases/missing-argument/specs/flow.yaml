tasks:
  wait:
    operator: airflow.providers.amazon.aws.sensors.s3.S3KeySensor
    with: {bucket_name: orders}
