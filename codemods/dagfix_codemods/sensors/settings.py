"""What a sensor's arguments may be, from its call, the `default_args` in force, its class, policies and options."""

import ast
import math
from collections.abc import Iterable
from typing import Any

from dagfix.analysis.airflow.policies import Policies
from dagfix.analysis.flow.callsites import self_class
from dagfix.analysis.flow.durations import MINUTE, WEEK, seconds
from dagfix.analysis.flow.mappings import Mappings, either, merged
from dagfix.analysis.flow.values import UNKNOWN
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.catalog import ClassProfile
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.sensors.sites import Sensor

# What an argument is where nothing sets it.
_DEFAULTS = {"poke_interval": MINUTE, "timeout": WEEK, "execution_timeout": math.inf, "retry_delay": 5 * MINUTE}
_DEFAULTS |= {"max_retry_delay": math.inf, "pool_slots": 1}
# The option of Airflow that changes such a default, and the first version that reads it.
_OPTIONS = {
    "timeout": ("sensors", "default_timeout", (2, 3)),
    "execution_timeout": ("core", "default_task_execution_timeout", (2, 3)),
    "retries": ("core", "default_task_retries", (1, 0)),
    "retry_delay": ("core", "default_task_retry_delay", (2, 4)),
    "deferrable": ("operators", "default_deferrable", (2, 0)),
}


class Settings:
    """Apart from `require_missing`, the answers are about what can be read."""

    def __init__(self, sensor: Sensor, profile: ClassProfile) -> None:
        self._project = sensor.project
        self._sensor = sensor
        self._entries = sensor.settings
        self._profile = profile

    def is_decided(self, key: str) -> bool:
        """The author or the class always sets it."""
        return key in self._entries.certain or key in self._profile.presets

    def may_be_set(self, key: str) -> bool:
        return key in self._entries.values or key in self._profile.presets or self.is_set_by_site(key)

    def is_set_by_site(self, key: str) -> bool:
        """By a cluster policy, or by an option that differs from Airflow's own default."""
        return bool(self.policy_writes(key)) or any(one not in (None, _DEFAULTS.get(key)) for one in self._site(key))

    def policy_writes(self, key: str) -> list[ast.expr]:
        return self._project.fact(Policies).writes(key, self._sensor.tasks[0])

    def is_always(self, key: str, value: object = True) -> bool:
        return all(option == value for option in self._options(key))

    def may_be_true(self, key: str) -> bool:
        return any(self._options(key))

    def numbers(self, key: str) -> set[float] | None:
        """Every number or length of time that it may be; None if that is not known."""
        default = _DEFAULTS.get(key, 0)
        found: set[float] = set()
        for option in self._options(key):
            if option is UNKNOWN or isinstance(option, str):
                return None
            lengths = (
                seconds(self._project, option)
                if isinstance(option, ast.AST)
                else {default if option is None else option}
            )
            if lengths is None:
                return None
            found |= lengths
        return found

    def require_missing(self, key: str) -> None:
        """Raises Blocked unless the call can be given the key without a clash, and without overriding anyone."""
        sensor = self._sensor
        if key in self._entries.values:
            raise self.blocked(key, f"its {key} is set only for some DAGs or callers", "set it for the others too")
        if not self._profile.forwards(key):
            reason = f"its class does not pass {key} on to BaseSensorOperator"
            raise Blocked.at(sensor.definition or sensor.node, reason, "pass **kwargs to super().__init__")
        cure = "set mode and timeout in the call"
        if sensor.given.unreadable:
            raise Blocked.at(sensor.given.unreadable, "a ** argument may already hold mode or timeout", cure)
        if self._entries.unreadable is not None and self._entries.unreadable is sensor.dags.unknown:
            raise Blocked.at(self._entries.unreadable, "its DAG, and so its default_args, cannot be found", cure)
        if self._entries.unreadable:
            raise Blocked.at(self._entries.unreadable, "its default_args cannot be read", cure)

    def blocked(self, key: str, reason: str, cure: str) -> Blocked:
        """At the place where the key is set."""
        written = self.policy_writes(key) or self._entries.values.get(key)
        if not written and key in _OPTIONS and self.is_set_by_site(key):
            option = self._project.workspace.airflow_config.all(*_OPTIONS[key][:2])[0]
            return Blocked(Obstacle(reason, option.path, option.line, cure))
        return Blocked.at(written[0] if written else self._sensor.definition or self._sensor.node, reason, cure)

    def _options(self, key: str) -> list[Any]:
        """Constants as their values, other expressions as nodes, and None where it is not set."""
        options = self._followed([*self._entries.values.get(key, ()), *self.policy_writes(key)])
        is_given = key in self._entries.certain
        if key not in self._profile.presets:
            return options if is_given else [*options, *self._site(key)]
        if is_given and (self._profile.forwards(key) or key == "deferrable"):
            return options
        preset = self._profile.presets[key]
        return [*options, *(self._worked_out(key) if preset is None else [ast.literal_eval(preset)])]

    def _site(self, key: str) -> list[Any]:
        """The defaults that the project's deployment files give it."""
        section, name, since = _OPTIONS.get(key, ("", "", (1, 0)))
        if not name or key not in self._profile.parameters or (self._project.target or since) < since:
            return [None]
        options = self._project.workspace.airflow_config.all(section, name)
        values = ((one.switch if key == "deferrable" else one.number, one.value) for one in options)
        return [None if text == "" else UNKNOWN if value is None else value for value, text in values] or [None]

    def _worked_out(self, key: str) -> list[Any]:
        """What a class of the project gives its base, where that is no literal."""
        definition, mappings = self._sensor.definition, self._project.fact(Mappings)
        if not isinstance(definition, ast.ClassDef):
            return [UNKNOWN]
        sites = mappings.graph.sites
        stores = (node for node in sites.attributes(key) if isinstance(node.ctx, ast.Store))
        passed = merged(either(map(mappings.keywords, calls)) for calls in sites.base_calls(definition))
        if key not in passed.certain or any(self_class(node.value) in sites.lineage(definition) for node in stores):
            return [UNKNOWN]
        return self._followed(passed.values[key])

    def _followed(self, written: Iterable[ast.expr]) -> list[Any]:
        values = (value for node in written for value in self._project.fact(Mappings).values(node))
        return [value.value if isinstance(value, ast.Constant) else value for value in values]
