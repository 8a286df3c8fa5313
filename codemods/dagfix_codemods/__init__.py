"""The codemods, in the order in which they run."""

from dagfix.rewrite.codemod import Codemod

CODEMODS: tuple[Codemod, ...] = ()
