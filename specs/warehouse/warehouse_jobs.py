"""Python beside the specs is checked at build time and copied into the output."""

import logging

log = logging.getLogger(__name__)


def summarize(rows, params):
    top = rows[: params["top"]]
    return ", ".join(f"{country}: {revenue}" for country, revenue in top)


def report_failure(context):
    log.error("%s failed in run %s", context["ti"].task_id, context["run_id"])
