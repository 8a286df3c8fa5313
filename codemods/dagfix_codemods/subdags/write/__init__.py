"""Writes the group in place of the child and the operator."""
