"""Lists every difference between Airflow versions that the compiler has to know."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import NamedTuple

from dagspec.diagnostics import quoted
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.targets.context.names import IN_BOTH, ONLY_IN_2, ONLY_IN_3


class Target(NamedTuple):
    """Describes one Airflow version that dagspec builds for.

    Each `lacks_...` mapping leads from what this version lacks to its replacement, or to "" if there is none.
    """

    # As `airflow:` and `--airflow` write it, such as "3" or "2.10".
    name: str
    # The output runs on this major version, from this minor version on.
    major: int
    oldest_minor: int
    # The minor version whose shipped operator catalog it is checked against.
    catalog: str
    # From the Airflow 3 name to this version's dotted path.
    paths: Mapping[str, str]
    # From an Airflow 3 class and argument to this version's argument.
    renamed_arguments: Mapping[tuple[str, str], str]
    context_names: frozenset[str]
    lacks_context_names: Mapping[str, str]
    lacks_dag_arguments: Mapping[str, str]
    lacks_task_arguments: Mapping[str, str]
    # Its keys are prefixes of dotted names, such as "airflow.contrib.".
    lacks_paths: Mapping[str, str]
    # Whether a run that an asset or a person starts can be without a logical date.
    has_dateless_runs: bool
    # Whether a run that times out skips a task that `depends_on_past` holds back.
    timeout_skips_blocked_tasks: bool
    # Whether clearing a task also clears the tasks that its `ExternalTaskMarker`s point to.
    follows_markers: bool
    lacks_trigger_rules: tuple[TriggerRule, ...] = ()
    # Airflow 3.0 follows markers in every clear, and fails the clear if one is in a run that has not started.
    can_have_markers: bool = True
    # Whether a task can read a child run's conf, and so notice that it has changed.
    reads_conf_of_runs: bool = True
    # Whether a cron for every hour keeps to its days and minutes across a clock change.
    steps_crons_exactly: bool = False
    # With less between two pokes, the scheduler may mix up their reports and fail the sensor.
    shortest_poll: timedelta = timedelta()
    # Whether the scheduler catches up again from an old run that is cleared and ends.
    catches_up_from_reruns: bool = False
    # Whether it stores an object in a rendered argument with its memory address, and versions the DAG by that.
    stores_addresses: bool = False

    def poke_interval(self, poll: timedelta, give_up_after: timedelta) -> timedelta:
        """Returns the time between a sensor's pokes. Airflow notices a timeout only at a poke."""
        return max(min(poll, give_up_after), self.shortest_poll)

    @property
    def runs_on(self) -> str:
        """Says in words on which Airflow the output runs."""
        return f"{self.major}.{self.oldest_minor} or a later {self.major}.x"

    def runs_on_version(self, version: str) -> bool:
        """Tells whether the output runs on the Airflow with this version, such as "3.3.2"."""
        found = re.match(r"(\d{1,3})\.(\d{1,3})", version)
        return found is not None and int(found[1]) == self.major and int(found[2]) >= self.oldest_minor


_IN_BOTH = {
    "CronDataIntervalTimetable": "airflow.timetables.interval.CronDataIntervalTimetable",
    "DeltaDataIntervalTimetable": "airflow.timetables.interval.DeltaDataIntervalTimetable",
    "CronTriggerTimetable": "airflow.timetables.trigger.CronTriggerTimetable",
    "DeltaTriggerTimetable": "airflow.timetables.trigger.DeltaTriggerTimetable",
    "SQLExecuteQueryOperator": "airflow.providers.common.sql.operators.sql.SQLExecuteQueryOperator",
}

_AIRFLOW_2 = Target(
    name="2",
    major=2,
    oldest_minor=11,
    catalog="2.11",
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
        "PythonOperator": "airflow.operators.python.PythonOperator",
        "ExternalTaskMarker": "airflow.sensors.external_task.ExternalTaskMarker",
        "ExternalTaskSensor": "airflow.sensors.external_task.ExternalTaskSensor",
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
    lacks_trigger_rules=(TriggerRule.ALL_DONE_MIN_ONE_SUCCESS,),
    lacks_paths={"airflow.sdk.": ""},
    has_dateless_runs=False,
    timeout_skips_blocked_tasks=False,
    follows_markers=True,
    catches_up_from_reruns=True,
)

_AIRFLOW_3 = Target(
    name="3",
    major=3,
    oldest_minor=2,
    catalog="3.3",
    paths={
        **_IN_BOTH,
        **{name: f"airflow.sdk.{name}" for name in ("DAG", "TaskGroup", "Param", "Asset", "AssetAll", "AssetAny")},
        "AssetOrTimeSchedule": "airflow.sdk.AssetOrTimeSchedule",
        "MultipleCronTriggerTimetable": "airflow.timetables.trigger.MultipleCronTriggerTimetable",
        "BashOperator": "airflow.providers.standard.operators.bash.BashOperator",
        "EmptyOperator": "airflow.providers.standard.operators.empty.EmptyOperator",
        "PythonOperator": "airflow.providers.standard.operators.python.PythonOperator",
        "ExternalTaskMarker": "airflow.providers.standard.sensors.external_task.ExternalTaskMarker",
        "ExternalTaskSensor": "airflow.providers.standard.sensors.external_task.ExternalTaskSensor",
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
    shortest_poll=timedelta(seconds=10),
)


def _before(
    later: Target, name: str, *, dag: Iterable[str] = (), task: Iterable[str] = (), context: Iterable[str] = ()
) -> Target:
    """Makes the target for an earlier minor version, which also lacks these arguments and context names."""
    return later._replace(
        name=name,
        catalog=name,
        oldest_minor=int(name.partition(".")[2]),
        lacks_dag_arguments={**later.lacks_dag_arguments, **dict.fromkeys(dag, "")},
        lacks_task_arguments={**later.lacks_task_arguments, **dict.fromkeys(task, "")},
        lacks_context_names={**later.lacks_context_names, **dict.fromkeys(context, "")},
    )


_AIRFLOW_3_3 = _AIRFLOW_3._replace(name="3.3", oldest_minor=3)
_AIRFLOW_3_2 = _before(
    _AIRFLOW_3_3,
    "3.2",
    dag=["rerun_with_latest_version"],
    task=["retry_policy"],
    context=["asset_state_store", "partition_date", "partition_key", "task_state_store"],
)
_AIRFLOW_3_1 = _before(_AIRFLOW_3_2, "3.1", dag=["allowed_run_types"], task=["render_template_as_native_obj"])._replace(
    paths={**_AIRFLOW_3.paths, "AssetOrTimeSchedule": "airflow.timetables.assets.AssetOrTimeSchedule"},
    reads_conf_of_runs=False,
    stores_addresses=True,
    catches_up_from_reruns=True,
)
_EVERY_TARGET = (
    _AIRFLOW_2,
    _AIRFLOW_3,
    _before(_AIRFLOW_2, "2.10")._replace(
        paths={name: path for name, path in _AIRFLOW_2.paths.items() if name != "DeltaTriggerTimetable"},
    ),
    _AIRFLOW_2._replace(name="2.11"),
    _before(_AIRFLOW_3_1, "3.0", dag=["deadline"])._replace(
        lacks_trigger_rules=_AIRFLOW_2.lacks_trigger_rules,
        can_have_markers=False,
    ),
    _AIRFLOW_3_1,
    _AIRFLOW_3_2,
    _AIRFLOW_3_3,
    _AIRFLOW_3._replace(
        name="3.4",
        catalog="3.4",
        oldest_minor=4,
        context_names=_AIRFLOW_3.context_names | {"loop"},
        steps_crons_exactly=True,
    ),
)
TARGETS = {target.name: target for target in _EVERY_TARGET}


def target_for(airflow: int | str) -> Target:
    """Returns the target that a program or the command line names."""
    # 3.0 as a number is 3, and 2.10 as a number cannot be told from 2.1.
    name = str(int(airflow)) if airflow in (2, 3) else str(airflow)
    if name not in TARGETS:
        raise ValueError(f"airflow must be 2, 3 or one of the texts {', '.join(list(TARGETS)[2:])}, not {airflow!r}")
    return TARGETS[name]


def why_not_for(target: Target, version: str, python: str) -> str:
    """Words the error for a Python whose Airflow, of this version, is not the one that the specs are built for."""
    minor = ".".join(version.split(".")[:2])
    advice = f"set airflow: {minor} in dagspec.yaml, or pass --airflow {minor}"
    if minor not in TARGETS:
        advice = "dagspec does not build for that"
    return f"the specs are built for Airflow {target.runs_on}, but {quoted(python)} has {version}; {advice}"
