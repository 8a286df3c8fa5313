"""The arguments and options that several commands take."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from dagfix.errors import DagfixError

Command = TypeVar("Command", bound=Callable[..., Any])
# Nothing is checked here, so that every bad path gets the same one-line error.
PATH = click.Path(path_type=Path, readable=False)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def complete_codemod(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from dagfix_codemods import CODEMODS, EVERY_CODEMOD, UPGRADE_CODEMODS

    among = {"upgrade": UPGRADE_CODEMODS, "explain": EVERY_CODEMOD}.get(context.command.name or "", CODEMODS)
    done, comma, start = typed.rpartition(",")
    return [done + comma + codemod.name for codemod in among if codemod.name.startswith(start)]


def _names(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(name for value in values for name in value.replace(",", " ").split())
    if values and not names and parameter.name == "select":
        raise DagfixError("--select names no codemod")
    return names


def _version(context: click.Context, parameter: click.Parameter, value: str | None) -> tuple[int, int] | None:
    from dagfix.project.config import parse_target

    return None if value is None else parse_target(value)


def _python(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is None:
        return None
    if version := re.fullmatch(r"(3\.\d+)(\.\d+)?", value):
        return version[1]
    raise DagfixError(f"--python takes a version such as 3.12, not {value}; an interpreter goes to --airflow")


def _seconds(context: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value <= 24 * 60 * 60:
        raise DagfixError("--file-timeout takes a number of seconds above 0, and at most a day")
    return value


def _lookup_cost(context: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 <= value < 5:
        raise DagfixError("--lookup-cost takes the seconds of one look-up, under 5: 0.02 for 20 ms")
    return value


def _source(context: click.Context, parameter: click.Parameter, value: str | None) -> tuple[int, int] | None:
    from dagfix.project.config import parse_source

    return None if value is None else parse_source(value)


def _codemod_list(name: str, help: str) -> Callable[[Any], Any]:
    return click.option(
        name, metavar="CODEMOD,...", multiple=True, callback=_names, shell_complete=complete_codemod, help=help
    )


paths = click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH)
choice_of_changes = together(
    click.option("--dry-run", is_flag=True, help="Print the diff. Write nothing and run none of your code."),
    click.option("--diff", "show_diff", is_flag=True, help="Print the diff as well as writing it."),
    click.option("-i", "--interactive", is_flag=True, help="Ask about each change."),
    click.option("--unsafe", is_flag=True, help="Also make the changes that need a decision."),
    click.option("--allow-unproved", is_flag=True, help="Also write the changes that could not be proved."),
)
choice_of_codemods = together(
    _codemod_list("--select", "Run only these codemods."), _codemod_list("--ignore", "Do not run these codemods.")
)
route = together(
    click.option("--to", "target", metavar="X.Y", required=True, callback=_version, help="2.11, or 3.0 to 3.3."),
    click.option(
        "--from", "source", metavar="X.Y", callback=_source, help="What it runs on now. Default: the project's pins."
    ),
)
old_airflow = click.option(
    "--old-airflow", metavar="PYTHON|VERSION", help="The Airflow for the old code, where --airflow is a newer one."
)
choice_of_rewrites = together(
    choice_of_codemods,
    click.option(
        "--target-version",
        metavar="X.Y",
        callback=_version,
        help="The Airflow to write for. Default: from the settings, the Airflow found, or the project's pins.",
    ),
)
variables = click.option(
    "--variables", "variables_file", metavar="FILE", type=PATH, help="Real values, from 'airflow variables export'."
)
real_airflow = together(
    click.option(
        "--airflow",
        metavar="PYTHON|VERSION",
        help="An interpreter that has Airflow, or a version to install into dagfix's cache. "
        "Default: the active environment's, then that of the project's .venv.",
    ),
    click.option(
        "--requirements",
        metavar="FILE",
        type=PATH,
        multiple=True,
        help="What to install beside --airflow VERSION. Default: the project's requirements.",
    ),
    click.option(
        "--python", metavar="X.Y", callback=_python, help="The Python for --airflow VERSION. Default: the project's."
    ),
    click.option(
        "--env", "assignments", metavar="KEY=VALUE", multiple=True, help="An environment variable for the DAG files."
    ),
    click.option(
        "--env-file", "env_files", metavar="FILE", type=PATH, multiple=True, help="The same, from KEY=VALUE lines."
    ),
    variables,
    click.option(
        "--connections",
        "connections_file",
        metavar="FILE",
        type=PATH,
        help="Real Connections, from 'airflow connections export'.",
    ),
    click.option("--allow-network", is_flag=True, help="Let the DAG files use the network while they load."),
    click.option(
        "--file-timeout",
        metavar="SECONDS",
        type=float,
        callback=_seconds,
        help="How long a file may load. Default: 60.",
    ),
    click.option(
        "--lookup-cost",
        metavar="SECONDS",
        type=float,
        callback=_lookup_cost,
        help="What reading one Variable or Connection takes in production. Their time is then shown apart.",
    ),
    click.option("--keep-going", is_flag=True, help="Go on even if most DAG files do not load."),
)
proof_and_timing = together(
    click.option("--no-verify", is_flag=True, help="Do not compare the DAGs before and after."),
    click.option("--no-measure", is_flag=True, help="Do not time them."),
)
report = click.option(
    "--report", "reports", metavar="FILE", type=PATH, multiple=True, help="Write a report: .html, .md or .json."
)
