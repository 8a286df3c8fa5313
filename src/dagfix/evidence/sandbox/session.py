"""A project's copies and the probe that loads them, for the length of one run."""

import linecache
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.errors import DagfixError
from dagfix.evidence.environment.airflows import Airflow
from dagfix.evidence.environment.configured import AirflowOptions
from dagfix.evidence.environment.install import keep_compiled
from dagfix.evidence.options import EvidenceOptions, Progress
from dagfix.evidence.results import Conditions, Site
from dagfix.evidence.sandbox.assumptions import in_words
from dagfix.evidence.sandbox.early_stop import stop_if_most_fail
from dagfix.evidence.sandbox.lanes import Lanes, Result, usable_cores
from dagfix.evidence.sandbox.loader import Loader
from dagfix.evidence.sandbox.loads import Load
from dagfix.evidence.sandbox.process import Message, Probe
from dagfix.evidence.sandbox.scratch import Scratch, Side
from dagfix.evidence.sandbox.secrets import read_connections
from dagfix.evidence.sandbox.source_facts import SourceFacts
from dagfix.evidence.sandbox.surroundings import Surroundings
from dagfix.evidence.temporary import temporary_folder
from dagfix.words import some

_EMPTY_DAG = """\
import datetime
from airflow import DAG
dag = DAG("empty", start_date=datetime.datetime(2024, 1, 1))
"""


@contextmanager
def open_sandbox(
    before: Project | None,
    after: Project,
    airflow: Airflow,
    options: EvidenceOptions,
    progress: Progress,
    old_airflow: Airflow | None = None,
) -> Iterator["Sandbox"]:
    """With no `before`, there is only the after side. With `old_airflow`, the before side runs on that."""
    progress.stage(f"Starting Airflow {airflow.version} on a scratch copy")
    with temporary_folder() as folder:
        scratch = Scratch(folder, after.layout)
        with closing(Sandbox(scratch, before, after, airflow, options, progress, old_airflow)) as sandbox:
            if options.stop_early:
                layout = after.layout
                paths = [path for path in sandbox.files(sandbox.first_side) if layout.in_scope(layout.root / path)]
                stop_if_most_fail(paths, sandbox.first_load, sandbox.lanes, progress)
            yield sandbox
        keep_compiled(airflow.python, scratch.bytecode)


class Sandbox:
    def __init__(
        self,
        scratch: Scratch,
        before: Project | None,
        after: Project,
        airflow: Airflow,
        options: EvidenceOptions,
        progress: Progress,
        old_airflow: Airflow | None = None,
    ) -> None:
        self.scratch, self.options, self.progress = scratch, options, progress
        self.lanes = Lanes(scratch)
        started = time.monotonic()
        self._airflow, self.old_airflow, self._layout = airflow, old_airflow, after.layout
        connections = read_connections(options.connections_file) if options.connections_file else {}
        sides: dict[Side, Project] = {"after": after, **({"before": before} if before else {})}
        for side, project in sides.items():
            scratch.fill(side, project.layout, [*project.layout.dag_folders, *project.workspace.sources])
        self.surroundings = Surroundings(after.workspace, scratch, options.environment)
        self._import_roots = [*dict.fromkeys([*_import_roots(scratch, before, after), *self.surroundings.import_roots])]
        self._dag_folders = [scratch.place(folder) for folder in after.layout.dag_folders]
        self.empty_dag = str(scratch.home / "empty-folder" / "empty_dag.py")
        Path(self.empty_dag).parent.mkdir()
        Path(self.empty_dag).write_text(_EMPTY_DAG)

        self.first_side: Side = "before" if before else "after"
        self._parents: dict[str, Message] = {}
        self._preparing = threading.RLock()
        self._preparing_seconds: dict[Side, float] = {}
        self._first_loads: dict[str, Load] = {}
        self._plugins = True
        self.source = SourceFacts([before or after, after])
        above = (folder for folder in self._dag_folders[0].parents if folder.is_relative_to(scratch.root.parent))
        self._loader = Loader(self, scratch.root, [*self._dag_folders, *above, scratch.home])
        self.load, self.load_somehow, self.seen = self._loader.load, self._loader.load_somehow, self._loader.seen
        self._configured = AirflowOptions(after.workspace, airflow.release)
        # A change may add the folder.
        usual = scratch.root if self._dag_folders[0] == scratch.root else self._dag_folders[0].parent
        plugins = next((root for root in self._import_roots if root.name == "plugins"), usual / "plugins")
        folders = {"core.dags_folder": str(self._dag_folders[0]), "core.plugins_folder": str(plugins)}
        setup = {
            "originals": [str(project.layout.root) for project in sides.values()],
            "variables": dict(after.workspace.variables or {}),
            "connections": connections,
            **self.surroundings.for_the_probe(),
        }
        self._probe = Probe(airflow, scratch, options, self._configured.for_the_probe() | folders, setup)
        self._old_probe = self._probe
        try:
            if old_airflow and before:
                configured = AirflowOptions(before.workspace, old_airflow.release).for_the_probe()
                self._old_probe = Probe(old_airflow, scratch, options, configured | folders, setup)
        except BaseException:
            self._probe.close()
            raise
        self._opening_seconds = time.monotonic() - started

    def close(self) -> None:
        for probe in {self._probe, self._old_probe}:
            probe.close()

    def _probe_of(self, side: Side) -> Probe:
        return self._old_probe if side == "before" else self._probe

    def files(self, side: Side) -> list[str]:
        """What this Airflow parses: its own answer, after safe mode and `.airflowignore`."""
        files: list[str] = self.processor(side)["files"]
        return files

    def processor(self, side: Side) -> Message:
        """What the DAG processor of this side did before it met a file."""
        return self._parent(side, warm=True)

    def worker(self, side: Side) -> Message:
        return self._parent(side, warm=False)

    @property
    def start_seconds(self) -> float:
        """What it takes to start Airflow and each side's processor."""
        return self._opening_seconds + sum(self._preparing_seconds.values())

    @property
    def busy_seconds(self) -> float:
        """How long the user has waited for the sandbox, which leaves out rewriting and questions."""
        return self._opening_seconds + self.lanes.busy_seconds

    def each(self, title: str, paths: Sequence[str], work: Callable[[str], Result]) -> dict[str, Result]:
        """`work` for each path, on all cores. It may load files, but the scratch copies move meanwhile."""
        if paths:
            self.progress.stage(title, len(paths))
        results = {}
        for path, result in self.lanes.map(work, paths, usable_cores()):
            results[path] = result
            self.progress.advance()
        return {path: results[path] for path in paths}

    def first_load(self, path: str) -> Load:
        """Of the side that never changes. It is made once, for the profile and the proof alike."""
        if path not in self._first_loads:
            describe = self.options.verify and self.first_side == "before"
            self._first_loads[path] = self.load_somehow(self.first_side, path, describe)
        return self._first_loads[path]

    def first_loads(self, paths: Sequence[str]) -> dict[str, Load]:
        self.each("Loading the DAG files", [path for path in paths if path not in self._first_loads], self.first_load)
        return {path: self._first_loads[path] for path in paths}

    def rewrite(self, contents: dict[Path, bytes]) -> None:
        """See `Scratch.rewrite`."""
        if self.scratch.rewrite(contents):
            self._parents = {name: parent for name, parent in self._parents.items() if name.startswith("before")}

    def sample(self, side: Side, path: str, for_dag: str | None = None) -> Message | None:
        """One timed parse; None if it failed. With `for_dag` it is a worker's, for a task of that DAG."""
        return self.ask(side, path, job="time", for_dag=for_dag).get("sample")

    def time_real_processor(self, samples: int) -> list[float] | None:
        """The CPU time that Airflow's own processor spends on an empty DAG; None if it does not run here."""
        return self.ask("after", self.empty_dag, job="real processor", samples=samples).get("real_processor")

    def code_at(self, side: Side, site: Site) -> str:
        file = str(self.scratch.stored(side) / site.path)
        linecache.cache.pop(file, None)
        return linecache.getline(file, site.line).strip()

    def conditions(self) -> Conditions:
        seen = self.seen
        keys = {kind: sorted(key for its, key in seen.placeholders if its == kind) for kind, _ in seen.placeholders}
        notes = {
            "Variables and Connections were answered on the spot. In production each look-up also waits for the "
            "database or a secrets backend: give that time with --lookup-cost SECONDS.": (
                seen.lookups and self.options.lookup_seconds is None
            ),
            "The project's plugins or airflow_local_settings.py do not load here, so they were left out.": (
                not self._plugins
            ),
            "This system cannot keep DAG files from writing outside the scratch copy.": not self._probe.writes_confined,
            f"Environment variables got placeholders: {some(keys.get('environment', []), 5)}.": "environment" in keys,
            f"Also tried, since the code compares against them: {in_words(seen.assumed)}.": seen.assumed,
            f"Too large or unreadable, so not copied: {some(sorted(self.scratch.left_out), 5)}.": self.scratch.left_out,
        }
        inside = self.scratch.root.parent
        return Conditions(
            self._airflow.version,
            self._airflow.python_version,
            str(self._airflow.python),
            tuple(
                os.path.relpath(r, self.scratch.root) if r.is_relative_to(inside) else str(r)
                for r in self._import_roots
                if not r.is_relative_to(self.scratch.home)
            ),
            self._probe.isolation,
            tuple(keys.get("variable", ())),
            tuple(keys.get("connection", ())),
            self._configured.parse_interval,
            self._configured.list_interval,
            self._configured.import_timeout,
            tuple(note for note, holds in notes.items() if holds),
            self.options.lookup_seconds,
            self.old_airflow.version if self.old_airflow else None,
        )

    def ask(self, side: Side, path: str, **request: object) -> Message:
        warm, blind = request.get("for_dag") is None, bool(request.get("blind_parent"))
        name, parent = _parent_name(side, warm, blind), self._parent(side, warm, blind)
        if parent.get("broken"):
            failure = {"kinds": ["Error"], "message": "the plugins or airflow_local_settings.py no longer load"}
            return {"loaded": {"failure": failure, "asked": [], "placeholders": [], "unset": {}}}
        guesses = self._loader.guesses(path)
        with self.lanes.on(side) as lane:
            file = str(self.scratch.root / path)
            place = {"parent": name, "lane": lane, "file": file, "across_versions": self.old_airflow is not None}
            answer = self._probe_of(side).ask({**place, "guesses": guesses, **request})
        with self._preparing:
            if answer.get("lost") == "parent" and self._parents.get(name) is parent:
                del self._parents[name]
        return answer

    def _parent(self, side: Side, warm: bool, blind: bool = False) -> Message:
        name = _parent_name(side, warm, blind)
        with self._preparing:
            while name not in self._parents:
                self._prepare(side, warm, blind)
            return self._parents[name]

    def _prepare(self, side: Side, warm: bool, blind: bool) -> None:
        name = _parent_name(side, warm, blind)
        prepare = {
            "import_roots": list(map(str, self._import_roots)),
            "dag_folders": list(map(str, self._dag_folders)),
            "plugins": self._plugins,
            "warm": warm,
            "blind": blind,
        }
        with self.lanes.on(side):
            started = time.monotonic()
            answer = self._probe_of(side).ask({"parent": name, "prepare": prepare})
        if warm and not blind:
            self._preparing_seconds[side] = time.monotonic() - started
        if not answer.get("lost"):
            self._parents[name] = answer
        elif blind:
            self._parents[name] = {"broken": True}
        elif not self._plugins:
            raise DagfixError(f"Airflow {self._airflow.version} could not list the DAG folder and prepare for it.")
        elif side == "after" and any(other.startswith("before") for other in self._parents):
            self._parents[name] = {**self._parent("before", warm), "broken": True}
        else:
            self._plugins = False
            self._parents.clear()


def _parent_name(side: Side, warm: bool, blind: bool) -> str:
    return f"{side} {'processor' if warm else 'worker'}{' without real values' * blind}"


def _import_roots(scratch: Scratch, before: Project | None, after: Project) -> list[Path]:
    """In Airflow's order: `config/`, `plugins/`, and then the rest."""
    roots = [scratch.place(root) for root in after.import_roots]
    if before:
        inside = (root for root in before.import_roots if root.is_relative_to(before.layout.root))
        roots += [
            scratch.root / before.layout.relative(root) for root in inside if root not in before.layout.dag_folders
        ]
    first = [scratch.place(root) for root in after.layout.import_roots if root.name in ("config", "plugins")]
    return list(dict.fromkeys([*sorted(first, key=lambda root: root.name), *roots]))
