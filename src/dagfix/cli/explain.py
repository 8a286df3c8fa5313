"""`dagfix explain`."""

from dagfix.cli.terminal import stdout
from dagfix.report.explain import page, shipped_example, summary_line
from dagfix.report.text import say
from dagfix.workflows.rewriting import codemod_named
from dagfix_codemods import CODEMODS, EVERY_CODEMOD, UPGRADE_CODEMODS


def run_explain(name: str | None) -> None:
    console = stdout()
    if name is None:
        for command, codemods in (("apply", CODEMODS), ("upgrade", UPGRADE_CODEMODS)):
            say(console, f"dagfix {command}", "bold")
            width = max(len(codemod.name) for codemod in codemods) + 2
            for codemod in codemods:
                say(console, summary_line(codemod), lead=f"{codemod.name:{width}}", lead_style="bold cyan")
            say(console)
        say(console, "They run in this order. 'dagfix explain CODEMOD' says more.", "dim")
        return
    codemod = codemod_named(name, among=EVERY_CODEMOD)
    markdown = page(codemod, shipped_example(codemod))
    if console.is_terminal:
        from rich.markdown import Markdown

        console.print(Markdown(markdown, code_theme="ansi_dark"), width=min(console.width, 100))
    else:
        print(markdown, end="")
