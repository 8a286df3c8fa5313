"""Helpers for Airflow DAGs."""
