"""The one exception that users see."""


class DagfixError(Exception):
    """A run cannot go on. The message is one line that names the cause, and the cure if there is one."""
