from settings import LAKE, get_lake

# Holds Jinja: only a field that Airflow renders gets the real value.
RAW = f"{LAKE}/raw"


def raw_path(day):
    from settings.base import get_retries

    raw = f"{get_lake()}/raw"
    return f"{raw}/{day}", get_retries()
