"""The kinds of difference that a change may declare. The proof rejects every other.

`dagfix.evidence.proof.intentions` says what each kind explains.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class TaskArgument:
    """An operator's argument has another value."""

    name: str
    of_class: str | None = None
    """Only in tasks of the class with this bare name, or of a subclass."""
    becomes: str | None = None
    """The new value's `repr`, if it is known. Any other is then not intended."""


@dataclass(frozen=True)
class DagArgument:
    """A DAG's argument has another value."""

    name: str


@dataclass(frozen=True)
class Rename:
    """A task's old and new `dag_id.task_id`. `*` stands for what is known only when the DAG loads."""

    old: str
    new: str
    dag_id: str
    """The new DAG's, with which both begin. It may hold dots itself."""


@dataclass(frozen=True)
class InlinedSubDag:
    """A SubDagOperator is gone, and its tasks are the parent's own, perhaps between an empty gate and join."""

    renames: tuple[Rename, ...] = ()


@dataclass(frozen=True)
class FixedStartDate:
    """The `start_date` of a DAG and of its tasks no longer follows the clock."""


@dataclass(frozen=True)
class WrappedCallable:
    """A task's `python_callable` is now the wrapper of this name, which calls the old one."""

    name: str


Intended = DagArgument | WrappedCallable | FixedStartDate | TaskArgument | InlinedSubDag
