"""Starts the probe, and turns what it sees into proof and timing."""
