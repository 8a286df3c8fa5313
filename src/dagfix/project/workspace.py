"""Everything that dagfix reads from disk, read once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timezone
from functools import cached_property
from pathlib import Path

from dagfix.project.airflow_config import AirflowConfig
from dagfix.project.airflowignore import Syntax
from dagfix.project.layout import Layout
from dagfix.project.settings import Settings
from dagfix.project.source import Source, Unreadable
from dagfix.project.style import Styles


@dataclass(frozen=True)
class Upgrade:
    """What `upgrade` knows of the project as it was. The workspace's target is the new Airflow."""

    source: tuple[int, int]
    origin: str = "--from"
    """Where the version came from, as printed."""
    declared: frozenset[str] = frozenset()
    """The distributions that its requirements name."""


@dataclass(frozen=True)
class Workspace:
    layout: Layout
    settings: Settings
    sources: Mapping[Path, Source]
    """Every Python file, every `.airflowignore`, and the template files that hold Jinja."""
    unreadable: tuple[Unreadable, ...] = ()
    """Files that could not be opened or decoded. `Project.unreadable` adds those that do not parse."""
    parsed_by_airflow: frozenset[Path] = frozenset()
    """Python files in a DAG folder that pass safe mode and `.airflowignore`."""
    protected: frozenset[Path] = frozenset()
    """Read but never changed: excluded by the settings, or links that lead out of the project."""
    target: tuple[int, int] | None = None
    oldest_possible: tuple[int, int] = (1, 0)
    """By the modules that the DAG folder imports. It stands in for a target that is not known."""
    pinned: tuple[int, int] | None = None
    """What the project's files say that it runs on today, whatever the target is."""
    target_origin: str = ""
    """Where the target version came from, as printed: "--target-version", "requirements.txt"..."""
    variables: Mapping[str, str] | None = field(default=None, repr=False)
    """Real values, from `--variables` or an export in the project. Never printed or stored."""
    site_packages: tuple[Path, ...] = ()
    """Of the user's Airflow. Its source is read, never imported."""
    ignore_syntax: Syntax = "regexp"
    """How the project's Airflow reads `.airflowignore`."""
    file_endings: frozenset[tuple[str, str]] = field(default=frozenset(), repr=False, compare=False)
    """Each folder with each ending that a name in it has. A field whose text has one may name a template file."""
    variables_files: tuple[Path, ...] = ()
    """Where `variables` came from."""
    other_pins: tuple[str, ...] = ()
    """Pins that disagree with the target version, as printed: "2.5 in Dockerfile"."""
    airflow_config: AirflowConfig = field(default_factory=AirflowConfig, compare=False)
    """The options of Airflow that the project's own files set."""
    upgrade: Upgrade | None = None
    today: date = field(default_factory=lambda: datetime.now(timezone.utc).date(), compare=False)

    @cached_property
    def styles(self) -> Styles:
        return Styles(self.layout.root)
