"""Which calls look slow. This decides only what is worth a finding; `known_calls` says what is safe to move."""

from dagfix.analysis.libraries.heavy import heavy_library, words
from dagfix.analysis.libraries.known_calls import Does, Kind, known_call

CLIENT, HOOK, HTTP, FILE, TABLE = "a client", "a hook", "an HTTP request", "a file read", "a data frame"
CONNECTION, COMMAND, OBJECT = "a database connection", "a command", "an object of a heavy library"

_BY_NAME = {
    **dict.fromkeys(words("requests.post requests.put requests.request httpx.post"), HTTP),
    **dict.fromkeys(words("ftplib.FTP smtplib.SMTP"), CLIENT),
    **dict.fromkeys(words("pandas.DataFrame pandas.Series pandas.concat polars.DataFrame"), TABLE),
    **dict.fromkeys(words("os.listdir os.walk glob.glob <path>.glob <path>.rglob <path>.iterdir"), FILE),
    **dict.fromkeys(words("<other>.read_text <other>.read_bytes"), FILE),
    **dict.fromkeys(words("<other>.get_conn <other>.get_client <other>.get_sqlalchemy_engine"), CLIENT),
}
_BY_RESULT = {Kind.HOOK: HOOK, Kind.CLIENT: CLIENT, Kind.SESSION: CLIENT, Kind.REPLY: HTTP}


def work_of(dotted: str) -> str | None:
    """What kind of slow thing the call makes or reads, in plain words."""
    known, name = known_call(dotted), dotted.rpartition(".")[2]
    if dotted in _BY_NAME:
        return _BY_NAME[dotted]
    if known.gives in _BY_RESULT:
        return CONNECTION if name == "connect" else _BY_RESULT[known.gives]
    if Does.READS_FILE in known.does:
        return TABLE if name.startswith("read_") and known.gives is Kind.FRAME else FILE
    if Does.RUNS_COMMAND in known.does:
        return COMMAND
    if name.endswith("Client") and not dotted.startswith(("airflow.", "<")):
        return CLIENT
    makes_object = name[:1].isupper() or name.startswith("from_") or known.gives is Kind.FRAME
    return OBJECT if makes_object and heavy_library(dotted) else None
