"""Says, before all else, that the project's syntax is newer than the Python that runs dagfix."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from urllib.parse import unquote

from dagfix.cli.terminal import stderr
from dagfix.project.source import Unreadable
from dagfix.report.text import say
from dagfix.words import counted

_MOST_EXAMINED = 20


def say_if_python_is_too_old(unreadable: Sequence[Unreadable]) -> None:
    texts = [file.text for file in unreadable if file.path.suffix == ".py" and file.text]
    if not texts:
        return
    from dagfix.project.newer_syntax import python_needed

    needed = [*filter(None, map(python_needed, texts[:_MOST_EXAMINED]))]
    if needed:
        newer, running = ("{}.{}".format(*version[:2]) for version in (max(needed), sys.version_info))
        files = ("at least " if len(texts) > _MOST_EXAMINED else "") + counted(len(needed), "file")
        problem = f"This project uses the syntax of Python {newer}, and dagfix is running on {running}"
        say(stderr(), f"{problem}, so it cannot read {files}. Run it on the newer Python:", "bold yellow")
        stderr().print(f"  {shlex.join(_command_on(newer))}", soft_wrap=True)


def _command_on(python: str) -> list[str]:
    uvx = ["uvx"] if shutil.which("uvx") else [sys.executable, "-m", "uv", "tool", "run"]
    words = sys.argv[1:]
    for index, word in enumerate(words):  # the value of a variable is never printed
        if word.startswith("--env=") or words[index - 1] == "--env":
            words[index] = re.sub(r"(?s)^((?:--env=)?[^=]*=).*", r"\1...", word)
    return [*uvx, "--python", python, "--from", _own_source(), "dagfix", *words]


def _own_source() -> str:
    """Where this dagfix was installed from. Its bare name may be a stranger's package on the public index."""
    from importlib.metadata import distribution

    own = distribution("dagfix")
    origin = json.loads(own.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    url = str(origin.get("url", f"dagfix=={own.version}"))
    return unquote(url.removeprefix("file://")) if url.startswith("file://") else url
