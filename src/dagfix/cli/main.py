"""The commands and their help. Each imports its work only when it runs, so that `--help` is quick."""

import gc
import signal
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import click

from dagfix.cli import options
from dagfix.errors import DagfixError, NeedsAttentionError

NEEDS_ATTENTION = 1
COULD_NOT_RUN = 2
INTERRUPTED = 130


class _Commands(click.Group):
    """Lists the commands in their order of use, and turns failures into one line and an exit code."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> NoReturn:
        try:
            ctx.exit(super().invoke(ctx) or 0)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except NeedsAttentionError as error:
            first, *rest = str(error).split("\n")
            _fail(first, NEEDS_ATTENTION, rest)
        except DagfixError as error:
            _fail(f"error: {error}", COULD_NOT_RUN)
        except OSError as error:
            _fail(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}", COULD_NOT_RUN)
        except (KeyboardInterrupt, EOFError, click.Abort):
            click.echo(err=True)
            _fail("interrupted", INTERRUPTED)
        except Exception:
            # Python's own exit code, 1, would pass for "found something to fix".
            traceback.print_exc()
            _fail("error: this is a fault in dagfix; please report it with the lines above", COULD_NOT_RUN)


def _fail(message: str, code: int, details: Sequence[str] = ()) -> NoReturn:
    from dagfix.report.text import visible

    click.echo("\n".join(map(visible, [f"dagfix: {message}", *details])), err=True)
    sys.exit(code)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="dagfix", message="dagfix %(version)s")
def dagfix() -> None:
    """Rewrite an Airflow DAG repository for speed, and prove that the DAGs are the same.

    \b
    Examples:
      dagfix check dags/                  what is slow, and what can be fixed
      dagfix apply dags/ --dry-run        the diff; writes and runs nothing
      dagfix apply dags/ --airflow 2.11   rewrite, prove and time
      dagfix undo                         take it back
      dagfix upgrade dags/ --to 3.3       go to Airflow 3

    Exit codes: 0 done, 1 needs attention, 2 could not run.
    """


@dagfix.command(short_help="List the slow patterns and what can be done about each.")
@options.paths
@options.choice_of_rewrites
@options.variables
@click.option("--unsafe", is_flag=True, help="Count changes that need a decision as something to fix.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json", "github", "sarif"]),
    default="text",
    help="github is for annotations in Actions, sarif for code scanning.",
)
def check(**arguments: Any) -> int:
    """List the slow patterns in PATH, a DAG folder or files in it.

    Writes nothing, runs none of your code and needs no Airflow. Exits 1 if 'apply' would change something, or if a
    file cannot be read.

    \b
    Examples:
      dagfix check dags/
      dagfix check dags/billing.py --select imports,variables
      dagfix check dags/ --format sarif > dagfix.sarif
    """
    from dagfix.cli.check import run_check

    return run_check(**arguments)


@dagfix.command(short_help="Rewrite the files, with proof and timing on real Airflow.")
@options.paths
@options.choice_of_changes
@click.option(
    "--patches",
    "patch_folder",
    metavar="DIR",
    type=options.PATH,
    help="Leave the files alone, and write patches for 'git am' there, ranked by what they save.",
)
@options.choice_of_rewrites
@options.real_airflow
@options.proof_and_timing
@options.report
def apply(**arguments: Any) -> int:
    """Rewrite PATH, a DAG folder or files in it, and the project's modules that it loads.

    Before anything is written, both versions are loaded and timed on a scratch copy, with no network. A change that
    alters a DAG is dropped, and one that cannot be proved is held back. 'dagfix undo' takes the run back.

    \b
    Examples:
      dagfix apply dags/ --dry-run > dagfix.patch
      dagfix apply dags/ -i
      dagfix apply dags/ --airflow 2.11 --patches patches/
      dagfix apply dags/ --airflow .venv/bin/python --report report.html
      dagfix apply dags/ --select subdags --target-version 2.10
    """
    from dagfix.cli.apply import run_apply

    return run_apply(**arguments)


@dagfix.command(short_help="Take the project to a newer Airflow, with proof across the versions.")
@options.paths
@options.route
@options.choice_of_changes
@options.choice_of_codemods
@options.old_airflow
@options.real_airflow
@options.proof_and_timing
@options.report
def upgrade(**arguments: Any) -> int:
    """Rewrite PATH, a DAG folder, with its plugins and template files, for a newer Airflow.

    It migrates SubDAGs, replaces what was moved or removed, and keeps each DAG's schedule and catch-up. Then it loads
    the old code on the old Airflow and the new code on the new one, and compares. Both are installed into dagfix's
    cache, unless --old-airflow and --airflow name interpreters. It times nothing.

    Exits 0 only if the upgrade is complete. Otherwise it lists all that remains.

    \b
    Examples:
      dagfix upgrade dags/ --to 3.3 --dry-run
      dagfix upgrade dags/ --from 1.10 --to 3.3 -i
      dagfix upgrade dags/ --to 2.11 --no-verify
    """
    from dagfix.cli.upgrade import run_upgrade

    return run_upgrade(**arguments)


@dagfix.command(short_help="Take back the last apply or upgrade.")
@click.argument("path", type=options.PATH, default=".")
@click.option("--partial", is_flag=True, help="Restore every unedited file, even if an edited one may rely on it.")
def undo(path: Path, partial: bool) -> int:
    """Restore the files that the last apply changed, and remove those it created. Repeat to go further back.

    A file that you have edited since is never overwritten. PATH is any folder of the project.

    \b
    Examples:
      dagfix undo
      dagfix undo ../other-project
    """
    from dagfix.cli.undo import run_undo

    return run_undo(path, partial)


@dagfix.command(short_help="Time each DAG file, and compare with the last run.")
@options.paths
@click.option("--iterations", metavar="N", type=click.IntRange(min=1), help="Samples per file. Default: as needed.")
@click.option("--order", type=click.Choice(["asc", "desc"]), default="desc", help="Default: the slowest first.")
@click.option("--skip-unchanged", is_flag=True, help="Do not time a file again unless it or a module it loads changed.")
@click.option("--reset-history", is_flag=True, help="Forget the earlier runs.")
@click.option("--format", "output_format", type=click.Choice(["text", "json"]), default="text")
@options.real_airflow
@options.report
def measure(**arguments: Any) -> int:
    """Time the DAG files in PATH as Airflow's DAG processor parses them, on a scratch copy with no network.

    \b
    Examples:
      dagfix measure dags/ --airflow 2.11
      dagfix measure dags/ --skip-unchanged --format json
    """
    from dagfix.cli.measure import run_measure

    return run_measure(**arguments)


@dagfix.command(short_help="Prove and time any two versions of a DAG folder.")
@click.argument("old")
@click.argument("new", type=options.PATH)
@click.option(
    "--fail-slower",
    metavar="PERCENT",
    type=click.FloatRange(min=0),
    help="Exit 1 if a parse pass is measurably slower, by more than this.",
)
@options.old_airflow
@options.real_airflow
@options.proof_and_timing
@options.report
def compare(**arguments: Any) -> int:
    """Check that the folder NEW gives the same DAGs as OLD, a folder or a git revision, and time both.

    Exits 1 if a DAG differs, a file no longer loads, or a changed file could not be compared.

    \b
    Examples:
      dagfix compare ../before/dags dags/
      dagfix compare origin/main dags/ --no-verify --fail-slower 10
      dagfix compare origin/main dags/ --old-airflow 2.11 --airflow 3.3
    """
    from dagfix.cli.compare import run_compare

    return run_compare(**arguments)


@dagfix.command(short_help="Say what a codemod fixes and what it leaves.")
@click.argument("codemod", required=False, shell_complete=options.complete_codemod)
def explain(codemod: str | None) -> None:
    """Say what CODEMOD fixes and what it leaves, with an example. Without one, list them all.

    \b
    Examples:
      dagfix explain
      dagfix explain sensors
    """
    from dagfix.cli.explain import run_explain

    run_explain(codemod)


@dagfix.command(short_help="Print the script for tab completion.")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes dagfix's commands, options and codemods.

    \b
    Examples:
      eval "$(dagfix completion bash)"
      dagfix completion fish > ~/.config/fish/completions/dagfix.fish
    """
    from click.shell_completion import shell_complete

    shell_complete(dagfix, {}, "dagfix", "_DAGFIX_COMPLETE", f"{shell}_source")


def main() -> None:
    # Syntax trees live to the end, and the collector would walk them again and again.
    gc.disable()
    # A cancelled CI job and a closed terminal clean up as Ctrl-C does. Under nohup, the run goes on.
    for number in (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        dagfix(prog_name="dagfix")
    finally:
        gc.freeze()
