"""Builds the edits of a change."""
