"""Finds those of the user's Airflow settings that change what a DAG file means.

No other is passed on or shown, so the user's database, log folder and secrets backend stay out of the scratch home.
"""

from __future__ import annotations

import configparser
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from dagspec.diagnostics import listing, quoted
from dagspec.support.zones import zone_names

_FILE_NAME = "airflow.cfg"
_ENVIRONMENT = "the environment"
_TIMEZONE = "core.default_timezone"


class SettingsError(Exception):
    """Says why the user's settings cannot be used."""


class _SettingType(NamedTuple):
    pattern: str
    in_words: str


_FLAG = _SettingType(r"(?i)(t|true|1|f|false|0)\s*(#.*)?", "True or False")
_COUNT = _SettingType(r"[+-]?\d+", "a whole number")
_TEXT = _SettingType(r"[^\x00\n]*", "one line of text")
# They decide when a DAG runs, so their values are shown even where nobody has set them.
_OF_TIME = {
    _TIMEZONE: _TEXT,
    "scheduler.catchup_by_default": _FLAG,
    "scheduler.create_cron_data_intervals": _FLAG,
    "scheduler.create_delta_data_intervals": _FLAG,
}
KNOWN_SETTINGS = _OF_TIME | {
    # Which files are DAGs.
    "core.dag_discovery_safe_mode": _FLAG,
    "core.dag_ignore_file_syntax": _SettingType("regexp|glob|", "regexp or glob"),
    # What a DAG or a task has where its author gave nothing.
    "core.max_active_runs_per_dag": _COUNT,
    "core.max_active_tasks_per_dag": _COUNT,
    "core.max_consecutive_failed_dag_runs_per_dag": _COUNT,
    "core.default_task_retries": _COUNT,
    "core.default_task_retry_delay": _COUNT,
    "core.default_task_execution_timeout": _SettingType(r"\d*", "a whole number of seconds"),
    "core.default_task_weight_rule": _SettingType("downstream|upstream|absolute", "downstream, upstream or absolute"),
    "operators.allow_illegal_arguments": _FLAG,
    "operators.default_deferrable": _FLAG,
    "operators.default_owner": _TEXT,
    "operators.default_queue": _TEXT,
    "sensors.default_timeout": _SettingType(r"\d+(\.\d*)?", "a number of seconds"),
}


class Setting(NamedTuple):
    # Its section and its key, with a dot between.
    name: str
    value: str
    # The file that it stands in, or "the environment".
    origin: str


def find_settings(dags_folder: Path, config: Path | None) -> list[Setting]:
    """Returns the known settings that the user has. As in Airflow, the environment comes before the file."""
    file = config or _find_file(dags_folder)
    parser = _parse(file) if file else configparser.ConfigParser()
    settings = []
    for name in KNOWN_SETTINGS:
        section, key = name.split(".")
        value, origin = os.environ.get(variable_for(name)), _ENVIRONMENT
        if value is None:
            value, origin = parser.get(section, key, fallback=None), str(file)
        if value is not None:
            settings.append(_checked(Setting(name, os.path.expandvars(value).strip(), origin)))
    return settings


def describe_settings(settings: Sequence[Setting], defaults: Mapping[str, str]) -> list[str]:
    """Returns a line for each place that settings came from, and one for those that were assumed."""
    lines = []
    for origin in dict.fromkeys(setting.origin for setting in settings):
        own = [setting for setting in settings if setting.origin == origin]
        # The airflow.cfg that Airflow writes has every setting, most of them at their defaults.
        words = [_shown(name, value) for name, value, _ in own if name in _OF_TIME or value != defaults.get(name)]
        if len(own) > len(words):
            words.append(f"{len(own) - len(words)} with the default value")
        lines.append(f"Airflow settings from {origin}: {listing(words, most=len(words))}")
    unset = [name for name in defaults if name not in {setting.name for setting in settings}]
    if words := [_shown(name, defaults[name]) for name in unset if name in _OF_TIME]:
        lines.append(f"Airflow settings assumed: {', '.join(words)}, and its other defaults; give yours with --config")
    elif unset:
        lines.append("Airflow settings assumed: its defaults for the rest")
    return lines


def _shown(name: str, value: str) -> str:
    return f"{name.partition('.')[2]}={value}"


def variable_for(name: str) -> str:
    """Returns the environment variable for a setting, such as `AIRFLOW__CORE__DEFAULT_TIMEZONE`."""
    return f"AIRFLOW__{name.replace('.', '__').upper()}"


def _find_file(dags_folder: Path) -> Path | None:
    if named := os.environ.get("AIRFLOW_CONFIG"):
        return _expanded(named)
    beside = Path(os.path.normpath(dags_folder / ".."))
    near = [dags_folder, beside, beside / "config"]
    # Airflow's first start writes a file into `~/airflow`, so a file beside the DAGs is more likely production's.
    home = os.environ.get("AIRFLOW_HOME")
    folders = [_expanded(home), *near] if home else [*near, _expanded("~/airflow")]
    # Unlike `Path.is_file`, this does not raise for a folder without permission.
    return next(filter(os.path.isfile, (folder / _FILE_NAME for folder in folders)), None)


def _expanded(path: str) -> Path:
    return Path(os.path.expanduser(os.path.expandvars(path)))  # noqa: PTH111 - Path raises if there is no home


def _parse(file: Path) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(file.read_bytes().decode("utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"cannot read Airflow's settings in {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"cannot read Airflow's settings in {file}: it is not UTF-8") from None
    except (configparser.DuplicateSectionError, configparser.DuplicateOptionError) as error:
        raise SettingsError(f"{file}:{error.lineno}: this section or setting is there twice") from None
    except configparser.ParsingError as error:
        # The error's own text quotes the line, which may hold a password.
        line = getattr(error, "lineno", None) or error.errors[0][0]
        raise SettingsError(f"{file}:{line}: this is neither a [section] nor a 'key = value' below one") from None
    except AttributeError:
        # `configparser` raises this for an indented line below one that it could not read.
        raise SettingsError(f"cannot read Airflow's settings in {file}: it is no INI file") from None
    return parser


def _checked(setting: Setting) -> Setting:
    kind, value, variable = KNOWN_SETTINGS[setting.name], setting.value, variable_for(setting.name)
    where = variable if setting.origin == _ENVIRONMENT else f"{setting.name} in {setting.origin}"
    # An indented line is part of the value above it, and may be another setting with a secret.
    shown = "several lines" if "\n" in value else quoted(value)
    if not re.fullmatch(kind.pattern, value):
        raise SettingsError(f"{where} must be {kind.in_words}, not {shown}")
    if setting.name == _TIMEZONE and value == "system":
        advice = f"set {variable} to the zone that production's machines have"
        raise SettingsError(f"{where} is 'system', which may be another zone here than where Airflow runs; {advice}")
    if setting.name == _TIMEZONE and value.lower() != "utc" and value not in zone_names():
        raise SettingsError(f"{where} must be a time zone such as Europe/Berlin, not {shown}")
    return setting
