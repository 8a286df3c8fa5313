"""Finds a project's files, folders, settings and Airflow version, and turns bytes into text and back."""
