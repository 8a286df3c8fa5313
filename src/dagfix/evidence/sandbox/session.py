"""A project's copies and the probe that loads them, for the length of one run."""

import linecache
import os
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.errors import DagfixError
from dagfix.evidence.environment.airflows import Airflow
from dagfix.evidence.environment.configured import AirflowOptions
from dagfix.evidence.environment.install import keep_compiled
from dagfix.evidence.options import EvidenceOptions, Progress
from dagfix.evidence.results import Conditions, Site
from dagfix.evidence.sandbox.early_stop import stop_if_most_fail
from dagfix.evidence.sandbox.failures import failure_in
from dagfix.evidence.sandbox.guesses import guesses_for
from dagfix.evidence.sandbox.lanes import Lanes, Result, usable_cores
from dagfix.evidence.sandbox.loads import Load
from dagfix.evidence.sandbox.process import Message, Probe
from dagfix.evidence.sandbox.scratch import Scratch, Side
from dagfix.evidence.sandbox.secrets import Veil, read_connections
from dagfix.evidence.sandbox.surroundings import Surroundings
from dagfix.evidence.temporary import temporary_folder
from dagfix.words import some

_MAX_GUESSES_PER_FILE = 24
_EMPTY_DAG = """\
import datetime
from airflow import DAG
dag = DAG("empty", start_date=datetime.datetime(2024, 1, 1))
"""


@contextmanager
def open_sandbox(
    before: Project | None, after: Project, airflow: Airflow, options: EvidenceOptions, progress: Progress
) -> Iterator["Sandbox"]:
    """With no `before`, there is only the after side."""
    progress.stage(f"Starting Airflow {airflow.version} on a scratch copy")
    with temporary_folder() as folder:
        scratch = Scratch(folder, after.layout)
        with closing(Sandbox(scratch, before, after, airflow, options, progress)) as sandbox:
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
    ) -> None:
        self.scratch, self.options, self.progress = scratch, options, progress
        self.lanes = Lanes(scratch)
        started = time.monotonic()
        self._airflow, self._layout = airflow, after.layout
        self._values: dict[str, Message] = {
            "variable": dict(after.workspace.variables or {}),
            "connection": read_connections(options.connections_file) if options.connections_file else {},
        }
        sides: dict[Side, Project] = {"after": after, **({"before": before} if before else {})}
        for side, project in sides.items():
            scratch.fill(side, project.layout, [*project.layout.dag_folders, *project.workspace.sources])
        self.surroundings = Surroundings(after.workspace, scratch, options.environment)
        self._values["environment"] = self.surroundings.variables
        self._import_roots = [*dict.fromkeys([*_import_roots(scratch, before, after), *self.surroundings.import_roots])]
        self._dag_folders = [scratch.place(folder) for folder in after.layout.dag_folders]
        self.empty_dag = str(scratch.home / "empty-folder" / "empty_dag.py")
        Path(self.empty_dag).parent.mkdir()
        Path(self.empty_dag).write_text(_EMPTY_DAG)

        self.first_side: Side = "before" if before else "after"
        self._now = time.time()
        self._parents: dict[str, Message] = {}
        self._preparing = threading.RLock()
        self._preparing_seconds: dict[Side, float] = {}
        self._first_loads: dict[str, Load] = {}
        self._plugins = True
        self._guesses: dict[str, dict[str, object]] = {}
        self._helpful_guesses: dict[str, object] = {}
        self._known_imports: dict[str, str] = {}
        self._looked_up = False
        self._placeholders: set[tuple[str, str]] = set()
        self._configured = AirflowOptions(after.workspace, airflow.release)
        # A change may add the folder.
        usual = scratch.root if self._dag_folders[0] == scratch.root else self._dag_folders[0].parent
        plugins = next((root for root in self._import_roots if root.name == "plugins"), usual / "plugins")
        folders = {"core.dags_folder": str(self._dag_folders[0]), "core.plugins_folder": str(plugins)}
        setup = {
            "originals": [str(project.layout.root) for project in sides.values()],
            "variables": self._values["variable"],
            "connections": self._values["connection"],
            **self.surroundings.for_the_probe(),
        }
        self._probe = Probe(airflow, scratch, options, self._configured.for_the_probe() | folders, setup)
        self._opening_seconds = time.monotonic() - started

    def close(self) -> None:
        self._probe.close()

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

    def load(self, side: Side, path: str, describe: bool, as_if_set: Collection[str] = ()) -> Load:
        """A file gets the same answers on both sides, and on every later load."""
        answer = self._ask(
            side,
            path,
            job="load",
            describe=describe,
            now=self._now,
            known_imports=self._known_imports,
            as_if_set=sorted(as_if_set),
        )
        self._known_imports = answer.get("names", {}).get("imports", self._known_imports)
        asked = answer.get("all_asked") or answer.get("loaded", {}).get("asked", [])
        asked = [*asked, *self.processor(side)["asked"]]
        self._looked_up |= any(kind != "environment" for kind, _, _ in asked)
        veil = Veil(self._values[kind].get(key, "?") for kind, key, how in asked if how == "value")
        if side == self.first_side and not as_if_set:
            self._placeholders.update((kind, veil.hide(key)) for kind, key, how in asked if how == "placeholder")
        return Load(answer, failure_in(answer, veil, self.options, str(self.scratch.root)), veil)

    def load_somehow(self, side: Side, path: str, describe: bool) -> Load:
        """Tries other forms for the placeholders while that takes the file further."""
        load = first = self.load(side, path, describe)
        guesses, original = self._guesses[path], dict(self._guesses[path])
        folders = [*self._dag_folders, self.scratch.root, self.scratch.root.parent, self.scratch.home]
        tried: list[tuple[str, object]] = []
        while load.failure and "loaded" in load.answer and "network" not in load.answer:
            fresh = (guess for guess in guesses_for(load.answer["loaded"], folders) if guess not in tried)
            for name, value in islice(fresh, _MAX_GUESSES_PER_FILE - len(tried)):
                tried.append((name, value))
                self._guesses[path] = {**guesses, name: value}
                attempt = self.load(side, path, describe)
                if _got_further(load, attempt):
                    load, guesses = attempt, self._guesses[path]
                    break
            else:
                break
        if load.failure and first.failure and load.failure.site == first.failure.site:
            load, guesses = first, original
        self._guesses[path] = guesses
        if not load.failure:
            self._helpful_guesses.update(guesses)
        return load

    def sample(self, side: Side, path: str, for_dag: str | None = None) -> Message | None:
        """One timed parse; None if it failed. With `for_dag` it is a worker's, for a task of that DAG."""
        return self._ask(side, path, job="time", for_dag=for_dag).get("sample")

    def time_real_processor(self, samples: int) -> list[float] | None:
        """The CPU time that Airflow's own processor spends on an empty DAG; None if it does not run here."""
        return self._ask("after", self.empty_dag, job="real processor", samples=samples).get("real_processor")

    def code_at(self, side: Side, site: Site) -> str:
        file = str(self.scratch.stored(side) / site.path)
        linecache.cache.pop(file, None)
        return linecache.getline(file, site.line).strip()

    def conditions(self) -> Conditions:
        keys = {kind: sorted(key for its, key in self._placeholders if its == kind) for kind, _ in self._placeholders}
        notes = {
            "Variables and Connections were answered on the spot. In production each look-up also waits for the "
            "database or a secrets backend: give that time with --lookup-cost SECONDS.": (
                self._looked_up and self.options.lookup_seconds is None
            ),
            "The project's plugins or airflow_local_settings.py do not load here, so they were left out.": (
                not self._plugins
            ),
            "This system cannot keep DAG files from writing outside the scratch copy.": not self._probe.writes_confined,
            f"Environment variables got placeholders: {some(keys.get('environment', []), 5)}.": "environment" in keys,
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
            ),
            self._probe.isolation,
            tuple(keys.get("variable", ())),
            tuple(keys.get("connection", ())),
            self._configured.parse_interval,
            self._configured.list_interval,
            self._configured.import_timeout,
            tuple(note for note, holds in notes.items() if holds),
            self.options.lookup_seconds,
        )

    def _ask(self, side: Side, path: str, **request: object) -> Message:
        warm = request.get("for_dag") is None
        name, parent = _parent_name(side, warm), self._parent(side, warm)
        if parent.get("broken"):
            failure = {"kinds": ["Error"], "message": "the plugins or airflow_local_settings.py no longer load"}
            return {"loaded": {"failure": failure, "asked": [], "placeholders": [], "unset": {}}}
        guesses = self._guesses.setdefault(path, dict(self._helpful_guesses))
        with self.lanes.on(side) as lane:
            file = str(self.scratch.root / path)
            answer = self._probe.ask({"parent": name, "lane": lane, "file": file, "guesses": guesses, **request})
        with self._preparing:
            if answer.get("lost") == "parent" and self._parents.get(name) is parent:
                del self._parents[name]
        return answer

    def _parent(self, side: Side, warm: bool) -> Message:
        name = _parent_name(side, warm)
        with self._preparing:
            while name not in self._parents:
                self._prepare(side, warm)
            return self._parents[name]

    def _prepare(self, side: Side, warm: bool) -> None:
        name = _parent_name(side, warm)
        prepare = {
            "import_roots": list(map(str, self._import_roots)),
            "dag_folders": list(map(str, self._dag_folders)),
            "plugins": self._plugins,
            "warm": warm,
        }
        with self.lanes.on(side):
            started = time.monotonic()
            answer = self._probe.ask({"parent": name, "prepare": prepare})
        if warm:
            self._preparing_seconds[side] = time.monotonic() - started
        if not answer.get("lost"):
            self._parents[name] = answer
        elif not self._plugins:
            raise DagfixError(f"Airflow {self._airflow.version} could not list the DAG folder and prepare for it.")
        elif side == "after" and any(other.startswith("before") for other in self._parents):
            self._parents[name] = {**self._parent("before", warm), "broken": True}
        else:
            self._plugins = False
            self._parents.clear()


def _parent_name(side: Side, warm: bool) -> str:
    return f"{side} {'processor' if warm else 'worker'}"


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


def _got_further(load: Load, attempt: Load) -> bool:
    if "loaded" not in attempt.answer or not attempt.failure:
        return not attempt.failure
    old, new = load.answer["loaded"]["failure"], attempt.answer["loaded"]["failure"]
    if old.get("site") == new.get("site"):
        return bool(old["message"] != new["message"])
    same_file = old.get("site") and new.get("site") and old["site"][0] == new["site"][0]
    return not same_file or bool(new["site"][1] > old["site"][1] or "placeholder_" in new["message"])
