"""What the source of one class says, before anything is known of its bases."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

Version = tuple[int, int]

# In place of a name: the source computes it, so it could be any.
UNKNOWN = "?"
# In front of a class's name in `template_fields` or `template_ext`: all that this class lists.
SPREAD = "*"
# In front of a name in `template_fields`: one that the class takes out of what it inherits.
WITHOUT = "-"
# In front of a method's name: the next definition of it, not the first.
SUPER = "super."
# The default of a parameter that has none.
REQUIRED = "!"
# A default that comes from the site's Airflow configuration.
CONFIGURED = "@"


@dataclass(frozen=True)
class Method:
    """What a method or property does with `self` and with the world."""

    is_property: bool = False
    # Attributes and methods of `self` that it names. UNKNOWN if it hands `self` on.
    uses: frozenset[str] = frozenset()
    # The attributes among those whose content it looks at, not merely whether they are set.
    inspects: frozenset[str] = frozenset()
    # The methods among those that it calls.
    calls: frozenset[str] = frozenset()
    writes: frozenset[str] = frozenset()
    # Attributes that it always assigns before anything can read them.
    resets: frozenset[str] = frozenset()
    shared_writes: frozenset[str] = frozenset()
    pushes: frozenset[str] = frozenset()
    pulls: frozenset[str] = frozenset()


@dataclass(frozen=True)
class BaseCall:
    """A call of a base's `__init__`. Arguments go by keyword, or by position as "0", "1"..."""

    # The class that the call names; empty for `super()`.
    base: str = ""
    passes_kwargs: bool = False
    # Arguments that are exactly the caller's keyword of the same name.
    relayed: frozenset[str] = frozenset()
    # Each other argument, with the caller's keywords whose text it holds.
    carried: Mapping[str, frozenset[str]] = field(default_factory=dict)
    literals: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Constructor:
    """Where `__init__` puts each of its keywords."""

    # Source of the literal default, or UNKNOWN, CONFIGURED or REQUIRED.
    defaults: Mapping[str, str] = field(default_factory=dict)
    positional: tuple[str, ...] = ()
    stored: Mapping[str, frozenset[str]] = field(default_factory=dict)
    # Keywords whose content it looks at. UNKNOWN stands for all in `**kwargs`.
    inspected: frozenset[str] = frozenset()
    # Keywords whose content it looks at only when it is also given this other one.
    inspected_with: Mapping[str, str] = field(default_factory=dict)
    # Keywords that it takes out of `**kwargs` or replaces there. UNKNOWN stands for all.
    withheld: frozenset[str] = frozenset()
    # What it puts into `**kwargs`: the source of a literal, or UNKNOWN.
    injected: Mapping[str, str] = field(default_factory=dict)
    # Task settings that it assigns on `self` from anything but their keyword.
    assigned: Mapping[str, str] = field(default_factory=dict)
    base_calls: tuple[BaseCall, ...] = ()


@dataclass(frozen=True, eq=False)
class ClassFacts:
    name: str
    # Dotted origins, UNKNOWN where there is none. Bases that add nothing, such as `object`, are left out.
    bases: tuple[str, ...] = ()
    # None where the class inherits them.
    template_fields: tuple[str, ...] | None = None
    template_ext: tuple[str, ...] | None = None
    constructor: Constructor | None = None
    methods: Mapping[str, Method] = field(default_factory=dict)
    # Any of the constants below.
    traits: frozenset[str] = frozenset()


# Airflow's own base class, which stores a task's settings and runs it. What matters is what classes add to it.
MACHINERY = "machinery"
# A decorator, `__new__` or the like makes the class do more than its body says.
OPAQUE = "opaque"
POKE_MODE_ONLY = "poke_mode_only"
OWN_RENDERING = "own_rendering"
ALWAYS_DEFERS = "always_defers"
EXECUTE_WORKS = "execute_works"
PRE_EXECUTE_WORKS = "pre_execute_works"
EXECUTION_TRAITS = frozenset({ALWAYS_DEFERS, EXECUTE_WORKS, PRE_EXECUTE_WORKS})
