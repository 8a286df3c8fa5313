"""The comments on imports that dagfix leaves unused on purpose."""

import ast

from dagfix.rewrite.edit.lines import own_comments

PRELOAD = "the DAG processor then imports it only once"
SAFE_MODE = "Airflow's safe mode looks for these words in a DAG file"
SHORT_FORMS = {PRELOAD: "dagfix preload", SAFE_MODE: "for safe mode"}


def kept_comment(reason: str) -> str:
    """The last pass gives it the suppressions that the project's linters want."""
    return f"# noqa: F401 ({reason})"


def is_kept_by_dagfix(statement: ast.stmt) -> bool:
    comments = " ".join(own_comments(statement))
    return any(reason in comments for reason in (*SHORT_FORMS, *SHORT_FORMS.values()))
