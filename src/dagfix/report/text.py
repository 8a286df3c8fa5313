"""Plain text on a terminal."""

import re
import textwrap

from rich.console import Console
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_WIDEST = 110


def visible(text: str) -> str:
    """Users' text as one line, with what a terminal would act on spelt out."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(
    console: Console, text: str = "", style: str = "", *, lead: str = "", lead_style: str = "", prose: bool = False
) -> None:
    """Prints plain text after `lead`, wrapped under itself and never inside a path.

    In a log only `prose` is wrapped, so that a search finds any other line whole.
    """
    lines = [visible(text)]
    if console.is_terminal or prose:
        width = max(min(console.width, _WIDEST) - len(lead), 20)
        lines = textwrap.wrap(lines[0], width, break_long_words=False, break_on_hyphens=False) or [""]
    body = ("\n" + " " * len(lead)).join(lines)
    console.print(Text.assemble((visible(lead), lead_style), (body, style)), soft_wrap=True)
