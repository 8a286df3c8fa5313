"""Follows the ids that change: those of the child DAG, its tasks and its operator."""
