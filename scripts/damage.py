"""What no rewrite may do to a project, whatever else it does."""

import ast
import io
import re
import tokenize
import warnings
from collections import Counter

from pyflakes import checker, messages

_ON_PURPOSE = re.compile("noqa|pylint: disable=unused-import")
_HARMFUL = (
    messages.UndefinedName,
    messages.UndefinedLocal,
    messages.UndefinedExport,
    messages.UnusedImport,
    messages.UnusedVariable,
    messages.RedefinedWhileUnused,
    messages.FStringMissingPlaceholders,
)


def damage(before, after):
    """Both map a path to its text. Returns one line for each fault."""
    changed = [path for path in after if path.endswith(".py") and after[path] != before.get(path)]
    found = []
    for path in changed:
        try:
            new = _warnings(after[path]) - _warnings(before.get(path, ""))
        except SyntaxError as error:
            return [f"{path}: invalid output: {error}"]
        found += [f"{path}: {message}" for message in new]
    old_comments = {comment for path in changed for comment in _comments(before.get(path, ""))}
    new_comments = "\n".join(comment for path in changed for comment in _comments(after[path]))
    return found + [f"lost comment: {comment}" for comment in sorted(old_comments) if comment not in new_comments]


def _warnings(text):
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        compile(text, "<rewritten>", "exec", dont_inherit=True)
        found = checker.Checker(ast.parse(text)).messages
    lines = text.split("\n")
    harmful = [one for one in found if isinstance(one, _HARMFUL) and not _ON_PURPOSE.search(lines[one.lineno - 1])]
    return Counter(f"{type(message).__name__} {_subject(message)}" for message in harmful)


def _subject(message):
    """An import that was unused before is no damage when it comes from another module."""
    return "".join(message.message_args[:1]).rpartition(".")[2]


def _comments(text):
    tokens = tokenize.generate_tokens(io.StringIO(text.removeprefix("\ufeff"), newline=None).readline)
    return [token.string.strip() for token in tokens if token.type == tokenize.COMMENT]
