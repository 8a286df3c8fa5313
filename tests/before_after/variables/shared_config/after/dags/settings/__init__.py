from settings.base import LAKE, SCHEDULE, get_lake  # noqa: F401
