"""Follows a name from release to release, by what each one's shims say."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from dagfix.catalog.facts import Version
from dagfix.catalog.moves import Argument, Move
from moves.corrections import ARGUMENTS, NAMES, SEEN_BY_TASKS
from moves.release import ClassOutline, Release

_DOTTED = re.compile(r"airflow(?:\.\w+)+")

# These change from one patch release to the next, or are computed.
_INTERNAL = re.compile(
    r"airflow\.(PY3|settings\.tz$|cli\.cli_parser|_shared|sdk\.execution_time|utils\.serve_logs|jobs\.scheduler_job_runner|executors\.workloads)|.*DualStats"
)
_TAKES_ARGUMENTS = re.compile(r"(\w*(Operator|Sensor|Hook)\w*|DAG|DagBag)\.")


class History:
    """The releases up to a target."""

    def __init__(self, releases: Mapping[Version, Release], target: Version) -> None:
        self._releases = [release for version, release in releases.items() if version <= target]
        self._version, self._target = target, self._releases[-1]

    def names(self) -> Iterator[tuple[str, Move]]:
        corrected = {name: move for since in NAMES if since <= self._version for name, move in NAMES[since].items()}
        yield from corrected.items()
        for dotted in {dotted for release in self._releases for dotted in release.exports} - corrected.keys():
            if self._target.covers(dotted) and self._may_be_imported(dotted) and (move := self.move(dotted)):
                yield dotted, move

    def lost_modules(self) -> set[str]:
        lost = {name for release in self._releases for name in release.modules if self._target.covers(name)}
        kept = {name.rsplit(".", cut)[0] for name in self._target.modules for cut in range(name.count(".") + 1)}
        return {name for name in lost - kept if name.rpartition(".")[0] not in lost - kept}

    def move(self, dotted: str) -> Move | None:
        move, seen = Move(dotted), set()
        while move.to and move.to not in seen and not self._is_current(move.to):
            seen.add(move.to)
            step = self._step(move.to)
            if not step.to and self._target.definition(move.to):
                break  # deprecated, with nothing to put in its place
            move = _joined(move, step)
        if move.to and not self._target.definition(move.to):
            return Move(hint=move.hint)
        to = move.to if dotted.startswith("airflow.sdk.") and not seen else self._public(move.to)
        still_works = bool(self._target.definition(dotted))
        return None if to == dotted else replace(move, to=to, still_works=still_works, hint="" if to else move.hint)

    def arguments(self) -> dict[str, Argument]:
        """By `Class.keyword`, under the class's own name and under the name that it has in the target."""
        found: dict[str, Argument] = {}
        for release in self._releases:
            for dotted, export in release.exports.items():
                if export.outline:
                    owner, deprecated = dotted.rpartition(".")[2], export.outline.deprecated_arguments
                    for keyword in export.outline.parameters - deprecated.keys():
                        found.pop(f"{owner}.{keyword}", None)
                    move = self.move(dotted) if deprecated else None
                    for name in {owner, move.to.rpartition(".")[2] if move and move.to else owner}:
                        found |= {f"{name}.{keyword}": argument for keyword, argument in deprecated.items()}
        found |= {f"DAG.{keyword}": found.get(f"DAG.{keyword}", Argument()) for keyword in self._lost_by_dag()}
        found |= {
            key: argument for since in ARGUMENTS if since <= self._version for key, argument in ARGUMENTS[since].items()
        }
        return {key: argument for key, argument in found.items() if _TAKES_ARGUMENTS.match(key)}

    def _lost_by_dag(self) -> set[str]:
        """The class data leaves `DAG` out, since Airflow 3 has attrs write its constructor."""
        taken = [
            next(outline.parameters for _, outline in release.lineage(path) if outline)
            for release in self._releases
            for path in ["airflow.sdk.DAG" if "airflow.sdk.DAG" in release.exports else "airflow.models.dag.DAG"]
        ]
        return set().union(*taken) - taken[-1]

    def lost_members(self) -> dict[str, list[str]]:
        """By the short name that a class has in the target."""
        had: dict[str, set[str]] = {}
        for release in self._releases:
            for dotted, export in release.exports.items():
                is_model = dotted.startswith("airflow.models.") and dotted.rpartition(".")[2] in SEEN_BY_TASKS
                if export.outline and (is_model or dotted.endswith("Hook")):
                    now = self._as_tasks_see(dotted)
                    if now and self._target.covers(now):
                        had.setdefault(now, set()).update(_members(release, dotted))
        lost = {now: names - _members(self._target, now) for now, names in had.items() if self._is_readable(now)}
        public = {now: sorted(name for name in names if not name.startswith("_")) for now, names in lost.items()}
        known_as = {path: name for name, path in SEEN_BY_TASKS.items()}
        return {known_as.get(now, now.rpartition(".")[2]): names for now, names in sorted(public.items())}

    def _as_tasks_see(self, dotted: str) -> str | None:
        stand_in = SEEN_BY_TASKS.get(dotted.rpartition(".")[2]) if dotted.startswith("airflow.models.") else None
        if stand_in and stand_in in self._target.exports:
            return stand_in
        move = self.move(dotted)
        return self._target.definition(move.to if move else dotted) if not move or move.to else None

    def _is_readable(self, dotted: str) -> bool:
        outlines = list(self._target.lineage(dotted))
        unknown = [
            name for name, outline in outlines if not outline and not re.search(r"Generic|ABC|Base|Protocol", name)
        ]
        return not unknown and not any("__getattr__" in outline.members for _, outline in outlines if outline)

    def _may_be_imported(self, dotted: str) -> bool:
        """Of what a module merely imports for itself, people take only classes, and from few modules."""
        if _INTERNAL.match(dotted):
            return False
        exports = [release.exports[dotted] for release in self._releases if dotted in release.exports]
        if any(not export.origins or export.deprecation == "" for export in exports):
            return True
        if not any(origin.startswith("airflow.") for export in exports for origin in export.origins):
            return dotted.startswith(("airflow.compat.", "airflow.typing_compat."))
        if ".providers." in dotted:
            return dotted.endswith("Hook") or any(export.deprecation for export in exports)
        return bool(
            re.match(
                r"airflow\.(\w+$|(contrib|models|operators|sensors|hooks|utils|decorators|jobs|kubernetes|executors|api)\.)",
                dotted,
            )
        )

    def _is_current(self, dotted: str) -> bool:
        export = self._target.exports.get(dotted)
        return bool(self._target.definition(dotted)) and (export is None or export.deprecation is None)

    def _step(self, dotted: str) -> Move:
        """By the last release in which it could be imported."""
        having = [index for index, release in enumerate(self._releases) if dotted in release.exports]
        hint = ""
        for index in reversed(having):
            release = self._releases[index]
            export = release.exports[dotted]
            hint = hint or export.deprecation or ""
            if export.origins:
                working = [origin for origin in export.origins if release.definition(origin)]
                # A shim may keep a copy in the core for those whose provider is too old.
                working.sort(key=lambda origin: ".providers." not in origin or export.deprecation is None)
                if working:
                    return Move(
                        working[0] if export.deprecation is not None else release.definition(dotted) or "", hint=hint
                    )
            elif successor := _successor(release, dotted):
                return replace(successor, hint=hint)
        defined = [index for index in having if not self._releases[index].exports[dotted].is_served_unseen]
        return Move(self._namesake(dotted, defined[-1]) if defined else "", hint=hint)

    def _namesake(self, dotted: str, index: int) -> str:
        """What moved without a shim: the next release has one definition of that name, or one that is new."""
        name = dotted.rpartition(".")[2]
        before, after = self._releases[index], self._releases[min(index + 1, len(self._releases) - 1)]
        old = before.exports[dotted]
        if f"airflow.sdk.{name}" in after.exports and dotted.startswith("airflow.models."):
            return f"airflow.sdk.{name}"
        alike = [each for each in after.namesakes[name] if bool(after.exports[each].outline) == bool(old.outline)]
        new = [each for each in alike if each not in before.namesakes[name]]
        in_core = [
            each for each in alike if old.outline and each.startswith(("airflow.sdk.", "airflow.providers.standard."))
        ]
        found = next((choice for choice in (in_core, new) if len(choice) == 1), None)
        is_telling = len(name) > 6 and ("_" in name or not name.islower())
        return found[0] if found and is_telling and not old.origins else ""

    def _public(self, dotted: str) -> str:
        """`airflow.sdk` is where Airflow 3 wants DAGs to take its names from."""
        in_sdk = f"airflow.sdk.{dotted.rpartition('.')[2]}"
        is_same = in_sdk in self._target.exports and self._target.definition(in_sdk) == self._target.definition(dotted)
        return in_sdk if dotted and is_same else dotted


def _successor(release: Release, dotted: str) -> Move | None:
    """Of a deprecated definition: the base that it wraps, or the namesake that its warning names."""
    export, name = release.exports[dotted], dotted.rpartition(".")[2]
    message, outline = export.deprecation, export.outline
    if message is None:
        return None
    if outline and outline.wrapping and len(outline.bases) == 1 and outline.wrapping.is_readable:
        base, wrapping = outline.bases[0], outline.wrapping
        base_name = (release.definition(base) or "").rpartition(".")[2]
        is_named = base_name and (re.search(rf"\b{base_name}\b", message) or base_name.lower() == name.lower())
        is_bare = not outline.methods and not re.match("Base|.*Base(Operator|Sensor|Hook)", base_name or "Base")
        if base.startswith("airflow.") and (is_named or is_bare):
            return Move(
                base,
                False,
                "",
                wrapping.arguments,
                wrapping.presets,
                wrapping.positional,
                tuple(sorted(outline.methods)),
            )
    named = (each for path in _DOTTED.findall(message) for each in (path, f"{path}.{name}"))
    return next(
        (Move(each) for each in named if each != dotted and each.endswith(f".{name}") and each in release.exports), None
    )


def _joined(first: Move, second: Move) -> Move:
    def onward(argument: Argument) -> Argument:
        return argument if argument.key else second.arguments.get(argument.renamed_to, argument)

    presets = {onward(Argument(renamed_to=keyword)).renamed_to: value for keyword, value in first.presets.items()}
    return (
        Move(
            to=second.to,
            hint=second.hint or first.hint,
            arguments={**second.arguments, **{name: onward(argument) for name, argument in first.arguments.items()}},
            presets={keyword: value for keyword, value in {**second.presets, **presets}.items() if keyword},
            positional=first.positional or second.positional,
            differs_in=tuple(sorted({*first.differs_in, *second.differs_in})),
        )
        if second.to
        else Move(hint=second.hint or first.hint)
    )


def _members(release: Release, dotted: str) -> set[str]:
    outlines: list[ClassOutline] = [outline for _, outline in release.lineage(dotted) if outline]
    return {member for outline in outlines for member in outline.members}
