"""libcst, loaded when it is first used. That takes longer than checking a small project, and a clean one needs none."""

import importlib
from typing import TYPE_CHECKING

__all__ = ["code", "cst"]

if TYPE_CHECKING:
    import libcst as cst
else:

    class _Libcst:
        def __getattr__(self, name):
            setattr(self, name, found := getattr(importlib.import_module("libcst"), name))
            return found

    cst = _Libcst()


def code(node: "cst.CSTNode", indent_step: str = "    ") -> str:
    return cst.Module(body=(), default_indent=indent_step).code_for_node(node)
