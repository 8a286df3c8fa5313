"""Compares what two sides load."""
