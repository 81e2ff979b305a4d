tasks:
  load:
    operator: airflow.providers.http.operators.http.HtpOperator
  send:
    operator: airflow.providers.http.operators.http.HttpOperator
    with: {endpont: /send}
