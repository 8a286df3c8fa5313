"""What one load of one file showed."""

from dataclasses import dataclass

from dagfix.evidence.results import DagFacts, LoadFailure, NetworkAttempt, Parse, Site
from dagfix.evidence.sandbox.assumptions import Setting, settings_in
from dagfix.evidence.sandbox.process import Message
from dagfix.evidence.sandbox.veil import Veil


@dataclass(frozen=True, repr=False)
class Load:
    """`answer` may hold real values. It stays in memory, and only what has passed `veil` leaves it."""

    answer: Message
    failure: LoadFailure | None
    veil: Veil

    @property
    def files(self) -> frozenset[str]:
        """The project's files that it imported or opened, and the modules that its tasks could import."""
        return frozenset(self.answer.get("files", ()))

    @property
    def plugins(self) -> frozenset[str]:
        """Those of `files` that Airflow had loaded before it."""
        return frozenset(self.answer.get("loaded", {}).get("preloaded", ()))

    @property
    def description(self) -> Message | None:
        return self.answer.get("description")

    @property
    def has_syntax_error(self) -> bool:
        failure = self.answer.get("loaded", {}).get("failure")
        return bool(failure and "SyntaxError" in failure["kinds"])

    @property
    def settings(self) -> list[Setting]:
        return settings_in(self.answer)

    @property
    def chance(self) -> dict[Site, str]:
        """The lines that read the "clock" or drew something "random"."""
        return {Site(path, line): kind for path, line, kind in self.answer.get("loaded", {}).get("chance", ())}

    def keys(self, kind: str, *ways: str) -> list[str]:
        """The keys looked up while parsing, with repeats: all, or those answered in one of these ways."""
        asked = self.answer.get("loaded", {}).get("asked", ())
        return [key for its_kind, key, how in asked if its_kind == kind and (how in ways or not ways)]

    @property
    def always_placeholders(self) -> set[str]:
        """The Variables that no read, in the file or in a template, had a default for."""
        ways = {(key, how) for kind, key, how in self.answer.get("all_asked", ()) if kind == "variable"}
        return {key for key, how in ways if how == "placeholder" and (key, "default") not in ways}

    def parse(self) -> Parse:
        dags = self.answer.get("loaded", {}).get("dags", ())
        return Parse(
            self.failure,
            variable_lookups=len(self.keys("variable")),
            connection_lookups=len(self.keys("connection")),
            network=tuple(NetworkAttempt(call, Site.of(place)) for call, place in self.answer.get("network", ())),
            dags=tuple(map(self._shown, dags)),
        )

    def _shown(self, dag: Message) -> DagFacts:
        def ends_so(answer: Message) -> bool:
            return any(each["ended"] == dag["ended"] for each in answer.get("loaded", {}).get("dags", ()))

        ended = dag["ended"] if dag["ended"] and self.veil.agrees(ends_so, True) else None
        return DagFacts(**{**dag, "dag_id": self.veil.hide(dag["dag_id"]), "ended": ended})
