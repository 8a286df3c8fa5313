from settings import LAKE

RAW = f"{LAKE}/raw"


def raw_path(day):
    from settings.base import RETRIES

    return f"{RAW}/{day}", RETRIES
