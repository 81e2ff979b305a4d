"""Gives a docs page as it should be: with its tables, graphs and command output made afresh from the product."""

import re
import shlex
import shutil
from pathlib import Path
from textwrap import indent

from dagspec.cli import COMMANDS
from dagspec.diagnostics.codes import CODES, ERRORS, IGNORABLE_ERRORS, WARNINGS
from dagspec.diagnostics.examples import HEADING
from dagspec.language.spec.json_schema import MODELS
from dagspec.language.spec.key_docs import key_docs
from dagspec.language.spec.model import schema_name
from dagspec.language.spec.schedule import MOST_FORMER_SCHEDULES
from dagspec.support import limits
from dagspec.tools.diff.changes import ChangeKind, Section
from dagspec.tools.why.findings import FindingKind
from tests.harness.projects import REPOSITORY, SPECS, dagspec, read_files, write_files

TUTORIAL = REPOSITORY / "docs" / "tutorial.md"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SECTION = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
FILE = re.compile(r"(?:#|--) ((?:specs|dags|factory)/\S+)\n(.*)", re.DOTALL)
TITLES = {
    "ProjectSettings": "`dagspec.yaml`",
    "Environment": "An entry of `environments`",
    "External": "An entry of `external`",
    "Calendar": "An entry of `calendars`",
    "Rule": "An entry of `rules`",
    "Workflow": "A workflow, or `_defaults.yaml`",
    "ScheduleMapping": "`schedule`, as a mapping",
    "FormerSchedule": "An entry of `was`",
    "Period": "`period`, as a mapping",
    "Task": "A task",
    "Defaults": "`defaults`",
    "Template": "A template",
    "Input": "An entry of a template's `inputs`",
    "FunctionCallback": "A callback with arguments",
    "Deadline": "`deadline`",
    "Wait": "An entry of `waits_for`",
    "Check": "A check",
    "Requirement": "An entry of `requires`",
    "Fetch": "`fetch`",
    "Trigger": "`trigger`",
    "FanOut": "`fan_out`",
    "Scenario": "An entry of `tests`",
    "Expectation": "`expect`",
    "RunDates": "A stretch of runs under `waits`",
}
TYPE_LINKS = {
    "trigger rule": "conditions.md#trigger-rules",
    "environment": "#an-entry-of-environments",
    "external DAG": "#an-entry-of-external",
    "former schedule": "#an-entry-of-was",
    "schedule": "#schedule-as-a-mapping",
    "calendar": "#an-entry-of-calendars",
    "rule": "#an-entry-of-rules",
    "deadline": "#deadline",
    "period": "#period-as-a-mapping",
    "task": "#a-task",
    "defaults": "#defaults",
    "input": "#an-entry-of-a-templates-inputs",
    "callback": "#a-callback-with-arguments",
    "wait": "#an-entry-of-waits_for",
    "check": "#a-check",
    "requirement": "#an-entry-of-requires",
    "fetch": "#fetch",
    "trigger": "#trigger",
    "fan-out": "#fan_out",
    "test": "#an-entry-of-tests",
    "expect": "#expect",
}
LIMITS = {
    "Bytes in a file": limits.FILE_BYTES,
    "Depth of YAML": limits.NESTING,
    "Depth of groups and templates": limits.GROUP_NESTING,
    "Values in one workflow, with its aliases, loops and templates written out": limits.VALUES_PER_WORKFLOW,
    "Characters in one workflow": limits.TEXT_PER_WORKFLOW,
    "Values in all the workflows that one `for_each` makes": limits.VALUES_PER_SPEC,
    "Characters in those workflows": limits.TEXT_PER_SPEC,
    "Members of a `for_each`": limits.FOR_EACH_MEMBERS,
    "Items for `expand` on a group, if the spec lists them": limits.ITEMS_OF_A_GROUP,
    "Items for `expand` on a task, if the spec lists them": limits.MEMBERS_OF_A_TASK,
    "Tasks in a workflow": limits.TASKS_PER_WORKFLOW,
    "`count` or `back` of a wait": limits.RUNS_PER_WAIT,
    "Arguments that a function is expanded over": limits.MAPPED_FUNCTION_ARGUMENTS,
    "Crons or times in a schedule": limits.CRONS_PER_SCHEDULE,
    "Holidays in a calendar": limits.HOLIDAYS_PER_CALENDAR,
    "Entries of `was`": MOST_FORMER_SCHEDULES,
    "Days in a duration": limits.DURATION_DAYS,
}


def table(headings, rows):
    lines = [headings, *rows]
    lines = [f"| {' | '.join(cells)} |\n" for cells in lines]
    return "".join([lines[0], "|---" * len(headings) + "|\n", *lines[1:]])


def anchor_of(heading):
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def with_links(type_name):
    """Links each word of a type that has a section of its own."""
    return re.sub(
        rf"(?<!`)\b({'|'.join(TYPE_LINKS)})s?\b", lambda word: f"[{word[0]}]({TYPE_LINKS[word[1]]})", type_name
    )


def keys_of(model):
    rows = [
        (
            f"`{doc.key}`",
            with_links(doc.reader.type_name),
            "Required" if doc.is_required else doc.default,
            doc.description,
        )
        for doc in key_docs(model)
    ]
    return f"### {TITLES[schema_name(model)]}\n\n{table(['Key', 'Type', 'Default', 'Meaning'], rows)}"


def example_of(code):
    """The input of the code's test case, and the message that its snapshot holds."""
    case = REPOSITORY / "tests/diagnostics/cases" / code
    files = {name: content for name, content in read_files(case).items() if name != "command"}
    command = (case / "command").read_text().strip() if (case / "command").exists() else "lint specs"
    message = (REPOSITORY / f"tests/diagnostics/__snapshots__/test_messages/test_message[{code}].txt").read_text()
    inputs = "\n".join(f"# {name}\n{content.decode(errors='replace').rstrip()}\n" for name, content in files.items())
    return f"{HEADING}{code}\n" + indent(f"{inputs}\n$ dagspec {command}\n{message}", "    ")


def all_examples():
    return "".join(map(example_of, CODES))


def index_of(codes):
    return table(["Code", "Meaning"], ((f"`{code}`", text) for code, text in codes.items()))


def usage_of(command):
    usage = " ".join(dagspec(command, "--help").out.partition("\n\n")[0].split()[1:]).replace(" [-h]", "")
    return usage.replace("|", "\\|")


def kinds():
    def names(words):
        return ", ".join(f"`{word}`" for word in words)

    of_diff = [
        (f"`diff`: {part.value}", names(kind.word for kind in ChangeKind if kind.section is part)) for part in Section
    ]
    of_why = names(kind.name.lower().replace("_", "-") for kind in FindingKind)
    return table(["Where", "`kind` is one of"], [*of_diff, ("`why`", of_why)])


SECTIONS = {
    "keys": lambda: "\n".join(map(keys_of, MODELS)),
    "errors": lambda: index_of(ERRORS),
    "ignorable_errors": lambda: index_of(IGNORABLE_ERRORS),
    "warnings": lambda: index_of(WARNINGS),
    "commands": lambda: table(
        ["Command", "Use it to"],
        ((f"`{usage_of(name)}`", text.capitalize()[0] + text[1:]) for name, text in COMMANDS.items()),
    ),
    "kinds": kinds,
    "limits": lambda: table(["What", "At most"], ((what, f"{most:,}") for what, most in LIMITS.items())),
}


def files_of(text):
    """The blocks that begin with a comment naming their file."""
    return {found[1]: found[2] for _, body in BLOCK.findall(text) if (found := FILE.match(body))}


def set_up(page):
    """Fills the working folder. A page without files of its own speaks of the example specs."""
    files = files_of(page.read_text())
    if not files:
        shutil.copytree(SPECS, "specs")
    write_files(Path(), files)


def run(command):
    program, *words = shlex.split(command)
    if program == "cat":
        return Path(*words).read_text()
    result = dagspec(*words)
    assert result.code == 0, result.err
    return result.out


def fresh_block(match):
    language, body = match.groups()
    if language == "console":
        body = "".join(f"{line}\n{run(line[2:])}" for line in body.splitlines() if line.startswith("$ "))
    return f"```{language}\n{body}```"


def fresh(text):
    return SECTION.sub(lambda match: match[1] + SECTIONS[match[2]]() + match[3], BLOCK.sub(fresh_block, text))
