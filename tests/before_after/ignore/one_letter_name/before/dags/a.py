"""Helpers for an Airflow DAG."""
