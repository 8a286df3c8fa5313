"""Writes files, and takes that back."""
