"""The exceptions that users see."""


class DagfixError(Exception):
    """A run cannot go on. The message is one line that names the cause, and the cure if there is one."""


class NeedsAttentionError(DagfixError):
    """A run has found out enough to stop. Its message may have several lines."""
