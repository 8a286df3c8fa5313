"""Turns a constant, and those computed from it, into values that are made on first use.

`plan` decides which constants go and where; `write` makes the edits. `variables` and `toplevel` both use it.
"""
