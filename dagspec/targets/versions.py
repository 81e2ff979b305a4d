"""Lists every difference between Airflow 2 and 3 that the compiler has to know."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.targets.context_names import IN_BOTH, ONLY_IN_2, ONLY_IN_3


@dataclass(frozen=True)
class Target:
    """Describes one Airflow version that dagspec builds for.

    Each `lacks_...` maps what this version does not have to what to write instead, or to "" if there is nothing.
    """

    version: int
    # From the Airflow 3 name to this version's dotted path.
    paths: Mapping[str, str]
    # From an Airflow 3 class and argument to this version's argument.
    renamed_arguments: Mapping[tuple[str, str], str]
    context_names: frozenset[str]
    lacks_context_names: Mapping[str, str]
    lacks_dag_arguments: Mapping[str, str]
    lacks_task_arguments: Mapping[str, str]
    lacks_trigger_rules: Mapping[str, str]
    # Its keys are the starts of the dotted names of modules and classes.
    lacks_paths: Mapping[str, str]
    has_dateless_runs: bool
    timeout_skips_blocked_tasks: bool
    follows_markers: bool


_IN_BOTH = {
    "CronDataIntervalTimetable": "airflow.timetables.interval.CronDataIntervalTimetable",
    "DeltaDataIntervalTimetable": "airflow.timetables.interval.DeltaDataIntervalTimetable",
    "CronTriggerTimetable": "airflow.timetables.trigger.CronTriggerTimetable",
    "DeltaTriggerTimetable": "airflow.timetables.trigger.DeltaTriggerTimetable",
    "SQLExecuteQueryOperator": "airflow.providers.common.sql.operators.sql.SQLExecuteQueryOperator",
}

AIRFLOW_2 = Target(
    version=2,
    paths={
        **_IN_BOTH,
        "DAG": "airflow.DAG",
        "TaskGroup": "airflow.utils.task_group.TaskGroup",
        "Param": "airflow.models.param.Param",
        "Asset": "airflow.datasets.Dataset",
        "AssetAll": "airflow.datasets.DatasetAll",
        "AssetAny": "airflow.datasets.DatasetAny",
        "AssetOrTimeSchedule": "airflow.timetables.datasets.DatasetOrTimeSchedule",
        "BashOperator": "airflow.operators.bash.BashOperator",
        "EmptyOperator": "airflow.operators.empty.EmptyOperator",
        "ExternalTaskMarker": "airflow.sensors.external_task.ExternalTaskMarker",
    },
    renamed_arguments={
        ("ExternalTaskMarker", "logical_date"): "execution_date",
        ("AssetOrTimeSchedule", "assets"): "datasets",
    },
    context_names=IN_BOTH | frozenset(ONLY_IN_2),
    lacks_context_names=ONLY_IN_3,
    lacks_dag_arguments={
        "fail_fast": "fail_stop",
        **dict.fromkeys(
            ["deadline", "allowed_run_types", "disable_bundle_versioning", "rerun_with_latest_version"], ""
        ),
    },
    lacks_task_arguments={"retry_policy": "", "render_template_as_native_obj": ""},
    lacks_trigger_rules={TriggerRule.ALL_DONE_MIN_ONE_SUCCESS: ""},
    lacks_paths={"airflow.sdk.": ""},
    has_dateless_runs=False,
    timeout_skips_blocked_tasks=False,
    follows_markers=True,
)

AIRFLOW_3 = Target(
    version=3,
    paths={
        **_IN_BOTH,
        **{name: f"airflow.sdk.{name}" for name in ("DAG", "TaskGroup", "Param", "Asset", "AssetAll", "AssetAny")},
        "AssetOrTimeSchedule": "airflow.sdk.AssetOrTimeSchedule",
        "BashOperator": "airflow.providers.standard.operators.bash.BashOperator",
        "EmptyOperator": "airflow.providers.standard.operators.empty.EmptyOperator",
        "ExternalTaskMarker": "airflow.providers.standard.sensors.external_task.ExternalTaskMarker",
    },
    renamed_arguments={},
    context_names=IN_BOTH | frozenset(ONLY_IN_3),
    lacks_context_names=ONLY_IN_2,
    lacks_dag_arguments={
        "fail_stop": "fail_fast",
        "concurrency": "max_active_tasks",
        **dict.fromkeys(["default_view", "orientation", "full_filepath", "sla_miss_callback"], ""),
    },
    lacks_task_arguments={
        "task_concurrency": "max_active_tis_per_dag",
        "skip_exit_code": "skip_on_exit_code",
        "provide_context": "",
        "sla": "",
    },
    lacks_trigger_rules={},
    lacks_paths={
        "airflow.operators.dummy.": "a task without an action",
        "airflow.operators.dummy_operator.": "a task without an action",
        "airflow.operators.bash_operator.": "'bash'",
        "airflow.operators.python_operator.": "'python'",
        "airflow.operators.subdag.": "a group",
        "airflow.contrib.": "the provider's class",
    },
    has_dateless_runs=True,
    timeout_skips_blocked_tasks=True,
    follows_markers=False,
)

TARGETS = {2: AIRFLOW_2, 3: AIRFLOW_3}
