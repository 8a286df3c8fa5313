"""Turns the syntax tree of a class into facts."""

from dagfix.catalog.reader.classes import adds_nothing, read_class
from dagfix.catalog.reader.syntax import Qualify

__all__ = ["Qualify", "adds_nothing", "read_class"]
