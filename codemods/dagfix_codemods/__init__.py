"""The codemods, in the order in which they run."""

from dagfix.rewrite.codemod import Codemod
from dagfix_codemods import sensors

CODEMODS: tuple[Codemod, ...] = (
    Codemod(sensors.find),
)
