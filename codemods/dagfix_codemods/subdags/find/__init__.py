"""Finds the operators, the code that builds each child DAG, and its tasks."""
