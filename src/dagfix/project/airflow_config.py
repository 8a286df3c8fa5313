"""The options of Airflow that the project's own files set: `airflow.cfg`, the environment, Helm, Composer and MWAA."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dagfix.project.deployment import Deployment, yaml_mappings

# Airflow 3 still reads these from their old place.
_FORMERLY = {
    ("dag_processor", "parsing_pre_import_modules"): ("scheduler", "parsing_pre_import_modules"),
    ("dag_processor", "min_file_process_interval"): ("scheduler", "min_file_process_interval"),
    ("dag_processor", "refresh_interval"): ("scheduler", "dag_dir_list_interval"),
}
# After the name: `=x`, `: x`, ` x`, or the `value:` of a Kubernetes or ECS entry.
_VALUE = r"""["']?(?:,?\s+["']?value["']?[ \t]*[=:]|[ \t]*[=:]|[ \t](?=\S))[ \t]*("[^"\n]*"|'[^'\n]*'|[^\s,"'}]*)"""
_SECTION = re.compile(r"[ \t]*\[([\w.]+)\]\s*")
_COMPUTED = re.compile(r"[${%]|^(?:var|local|each|data|module)\.|^\*")


@dataclass(frozen=True)
class Option:
    """One place that sets an option."""

    value: str | None = field(repr=False)
    """None if the deployment works it out. It may be a secret."""
    path: Path
    line: int
    overrides: bool = False
    """It is set in the environment, which wins over `airflow.cfg`."""

    @property
    def switch(self) -> bool | None:
        """As Airflow reads a boolean."""
        word = (self.value or "").lower()
        return True if word in ("true", "t", "1") else False if word in ("false", "f", "0") else None

    @property
    def number(self) -> float | None:
        return float(self.value) if self.value and re.fullmatch(r"\d{1,12}(\.\d*)?", self.value) else None


class AirflowConfig:
    def __init__(self, deployment: Deployment | None = None) -> None:
        self._deployment = deployment
        self._found: dict[tuple[str, str], tuple[Option, ...]] = {}

    def all(self, section: str, name: str) -> tuple[Option, ...]:
        """Every place that sets it. Any may be the one of production, so safety goes by all of them."""
        if (section, name) not in self._found:
            former = _FORMERLY.get((section, name))
            self._found[section, name] = self._read(section, name) or (self._read(*former) if former else ())
        return self._found[section, name]

    def get(self, section: str, name: str) -> Option | None:
        """The one in force, if the files agree on a value that can be read."""
        options = self.all(section, name)
        strongest = [option for option in options if option.overrides] or options
        values = {option.value and option.value.lower() for option in strongest}
        return strongest[0] if len(values) == 1 and None not in values else None

    def is_off(self, section: str, name: str) -> bool:
        option = self.get(section, name)
        return option is not None and option.switch is False

    def _read(self, section: str, name: str) -> tuple[Option, ...]:
        if self._deployment is None:
            return ()
        texts = ((path, text) for path, text in self._deployment.texts.items() if name in text or name.upper() in text)
        found = [option for path, text in texts for option in _options_in(path, text, section, name)]
        nearest = self._deployment.nearest({option.path for option in found})
        kept = (option for option in found if option.path in nearest)
        return tuple(sorted(kept, key=lambda option: (len(option.path.parts), option.path, option.line)))


def _options_in(path: Path, text: str, section: str, name: str) -> Iterator[Option]:
    spellings = rf"(?<!\w)(?:AIRFLOW__{section.upper()}__{name.upper()}(_CMD|_SECRET)?|{section}[-.]{name})(?!\w)"
    for found in re.finditer(rf"{spellings}(?:{_VALUE})?", text):
        value = None if found[1] or found[2] is None else _plain(found[2])
        yield Option(value, path, text.count("\n", 0, found.start()) + 1, overrides=True)
    # An `airflow.cfg`, which may also be a block of text in a chart or a ConfigMap.
    current = None
    for number, line in enumerate(text.split("\n") if f"[{section}]" in text else (), start=1):
        if header := _SECTION.fullmatch(line):
            current = header[1]
        elif current == section and (entry := re.fullmatch(rf"[ \t]*{name}[ \t]*[=:](.*)", line)):
            yield Option(_plain(entry[1]), path, number)
    for key, values in yaml_mappings(path, text) if f"{section}:" in text and f"{name}:" in text else ():
        if key == section and name in values:
            yield Option(_plain(values[name].value), path, values[name].start_mark.line + 1)


def _plain(written: str) -> str | None:
    value = written.strip().strip("\"'")
    return None if _COMPUTED.search(value) else value
