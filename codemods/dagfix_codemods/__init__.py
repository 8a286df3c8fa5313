"""The codemods, in the order in which they run."""

from dagfix.rewrite.engine.codemod import Codemod
from dagfix_codemods import ignore, imports, preload, sensors, subdags, toplevel, variables

CODEMODS: tuple[Codemod, ...] = (
    Codemod(subdags.find_subdags),
    Codemod(sensors.find),
    Codemod(variables.find, is_for_parse_time=True),
    Codemod(toplevel.find, feeds_back=True, is_for_parse_time=True),
    Codemod(imports.find, feeds_back=True, is_for_parse_time=True),
    Codemod(preload.find, is_for_parse_time=True),
    Codemod(ignore.find, feeds_back=True, is_for_parse_time=True),
)
