from settings.base import LAKE, SCHEDULE  # noqa: F401
