"""The providers that a project imports. Requirements seldom name them, since Airflow's images bring many."""

import re
from collections.abc import Iterable, Iterator, Sequence

from dagfix.catalog.shipped import VERSIONS, entry_at

_IMPORT = re.compile(r"^[ \t]*(?:from|import) (airflow\.[\w.]+)(?: import[ (\s]*(\w+))?", re.MULTILINE)
_PROVIDER = re.compile(r"airflow\.providers\.((?:apache|atlassian|cncf|common|dbt|microsoft)\.\w+|\w+)")
_MOVED_PACKAGES = {"airflow.kubernetes.": "airflow.providers.cncf.kubernetes."}
# Airflow 2.11 can run this provider, but has no extra for it.
_WITHOUT_EXTRA = {"standard": "apache-airflow-providers-standard"}
# The last release that forwards the import paths of 1.10 to providers.
_FORWARDING = VERSIONS.index((2, 11))


def provider_extras(texts: Iterable[str], requirements: Sequence[str]) -> list[str]:
    """As extras of Airflow, so that a name in a DAG file cannot make dagfix install a stranger's package."""
    imported = {found for text in texts for found in _IMPORT.findall(text)}
    paths = (path for module, name in imported for path in _with_new_homes(f"{module}.{name}"))
    names = {re.sub(r"[._]", "-", found[1]) for path in paths if (found := _PROVIDER.match(path))}
    listed = set(re.findall(r"apache-airflow-providers-([\w-]+)", " ".join(requirements).lower().replace("_", "-")))
    return [_WITHOUT_EXTRA.get(name, f"apache-airflow[{name}]") for name in sorted(names - listed)]


def _with_new_homes(dotted: str) -> Iterator[str]:
    yield dotted
    yield from (new for old, new in _MOVED_PACKAGES.items() if dotted.startswith(old))
    entry = entry_at(_FORWARDING, dotted)
    yield from entry[:1] if isinstance(entry, tuple) else ()
