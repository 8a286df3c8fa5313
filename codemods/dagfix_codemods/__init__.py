"""The codemods, in the order in which they run."""

from dagfix.rewrite.engine.codemod import Codemod
from dagfix_codemods import ignore, imports, preload, sensors, subdags, toplevel, variables

CODEMODS: tuple[Codemod, ...] = (
    Codemod(subdags.find_subdags),
    Codemod(sensors.find),
    Codemod(variables.find),
    Codemod(toplevel.find, feeds_back=True),
    Codemod(imports.find, feeds_back=True),
    Codemod(preload.find),
    Codemod(ignore.find, feeds_back=True),
)
