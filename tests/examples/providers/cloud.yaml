# Operators of large providers, with nested objects as arguments. They are loaded, never run.
tasks:
  pod:
    operator: airflow.providers.cncf.kubernetes.operators.pod.KubernetesPodOperator
    with:
      name: job
      image: python:3.12-slim
      container_resources:
        $object: kubernetes.client.models.V1ResourceRequirements
        with: {limits: {cpu: "1", memory: 1Gi}}
      volumes:
        - $object: kubernetes.client.models.V1Volume
          with: {name: scratch, empty_dir: {$object: kubernetes.client.models.V1EmptyDirVolumeSource}}
  query:
    operator: airflow.providers.google.cloud.operators.bigquery.BigQueryInsertJobOperator
    with:
      configuration: {query: {query: "select '{{ run_id }}'", useLegacySql: false}}
      result_retry: {$object: google.api_core.retry.Retry, with: {initial: 2.5}}
  container:
    operator: airflow.providers.amazon.aws.operators.ecs.EcsRunTaskOperator
    with:
      cluster: jobs
      task_definition: job
      overrides: {containerOverrides: [{name: job, command: [run]}]}
      awslogs_fetch_interval: {$duration: 30s}
      executor_config:
        pod_override: {$object: kubernetes.client.models.V1Pod, with: {metadata: {$object: kubernetes.client.models.V1ObjectMeta}}}
