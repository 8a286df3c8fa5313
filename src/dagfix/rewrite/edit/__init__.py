"""The editor that every codemod writes with, and the builders of the libcst nodes that it takes."""

from dagfix.rewrite.edit import build
from dagfix.rewrite.edit.editor import Editor

__all__ = ["Editor", "build"]
