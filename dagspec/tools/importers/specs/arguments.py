"""Knows the operator arguments that both importers treat alike."""

from __future__ import annotations

from dagspec.tools.importers.specs.dump import Data

# What every operator takes, and a spec has no key for.
BASE_OPERATOR_ARGUMENTS = frozenset(
    """owner email email_on_retry email_on_failure retry_exponential_backoff max_retry_delay start_date end_date
    ignore_first_depends_on_past wait_for_past_depends_before_skipping params weight_rule pool_slots sla resources
    on_execute_callback on_skipped_callback pre_execute post_execute run_as_user map_index_template executor
    max_active_tis_per_dag max_active_tis_per_dagrun executor_config do_xcom_push multiple_outputs inlets doc doc_json
    doc_yaml doc_rst task_display_name logger_name show_return_value_in_logs templates_dict""".split()  # noqa: SIM905
)


def bash_action(arguments: Data) -> Data:
    """Returns the `bash` action for a BashOperator's converted arguments, and removes what that says from them."""
    action = {"bash": arguments.pop("bash_command")}
    if arguments.get("env"):
        action["env"] = arguments.pop("env")
        # A spec's `env` adds to the worker's environment, where Airflow's replaces it unless told.
        if arguments.setdefault("append_env", False) is True:
            del arguments["append_env"]
    return action
