"""What a `logging.Logger` and the `logging` module have in common."""

LOG_METHODS = frozenset({"debug", "info", "warning", "warn", "error", "exception", "critical"})
