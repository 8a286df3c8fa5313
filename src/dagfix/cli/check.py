"""`dagfix check`."""

from collections.abc import Sequence
from pathlib import Path

from dagfix.cli.choices import repeated_words
from dagfix.cli.python_too_old import say_if_python_is_too_old
from dagfix.cli.terminal import command, stderr, stdout
from dagfix.report import findings as formats
from dagfix.report.summary import print_next_steps, print_project, print_tally, print_unreadable
from dagfix.rewrite.engine.outcome import Finding, accept_all, accept_safe
from dagfix.workflows.opening import Request, open_workspace
from dagfix.workflows.rewriting import Rewriter, choose_codemods


def run_check(
    paths: tuple[Path, ...],
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    target_version: tuple[int, int] | None,
    variables_file: Path | None,
    unsafe: bool,
    output_format: str,
) -> int:
    request = Request(paths, target_version, variables_file)
    workspace = open_workspace(request)
    rewriter = Rewriter(workspace, choose_codemods(workspace.settings, select, ignore))
    console = stderr()
    say_if_python_is_too_old(rewriter.unreadable)
    print_project(console, workspace)
    rewrite = rewriter.run(accept_all if unsafe else accept_safe)
    _print_findings(rewriter, rewrite.findings, output_format)
    print_unreadable(console, workspace.layout, rewriter.unreadable)
    print_tally(console, rewrite)

    words = repeated_words(request, select, ignore)
    steps = []
    if rewrite.applied:
        flags = ["--unsafe"] if unsafe else []
        steps.append((command("apply", *words, *flags, "--dry-run"), "see the diff"))
        steps.append((command("apply", *words, *flags), "fix, prove and time"))
    if any(finding.outcome == "decision" for finding in rewrite.findings):
        steps.append((command("apply", *words, "-i"), "decide change by change"))
    print_next_steps(console, steps)
    return 1 if rewrite.applied or rewriter.unreadable_in_scope else 0


def _print_findings(rewriter: Rewriter, findings: Sequence[Finding], output_format: str) -> None:
    layout, unreadable = rewriter.workspace.layout, rewriter.unreadable_in_scope
    console = stdout()
    if output_format == "json":
        print(formats.as_json(layout, findings, unreadable))
    elif output_format == "sarif":
        from importlib.metadata import version

        from dagfix.report.sarif import as_sarif

        print(as_sarif(layout, findings, unreadable, rewriter.codemods, version("dagfix")))
    elif output_format == "github":
        console.file.writelines(f"{line}\n" for line in formats.as_github(layout, findings, unreadable))
    else:
        formats.print_findings(console, layout, findings)
    console.file.flush()
