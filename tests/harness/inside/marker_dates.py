"""Renders each marker of a serialized DAG for given logical dates."""

import pendulum


def main(request, dags, stored):
    found = {}
    for dag_id, dates in request.items():
        environment = dags[dag_id].get_template_env()
        markers = [task for task in dags[dag_id].tasks if task.task_type == "ExternalTaskMarker"]
        texts = [getattr(task, "logical_date", None) or task.execution_date for task in markers]
        templates = [environment.from_string(text) for text in texts]
        found[dag_id] = [
            [pendulum.parse(one.render(logical_date=pendulum.from_timestamp(date))).timestamp() for one in templates]
            for date in dates
        ]
    return found
