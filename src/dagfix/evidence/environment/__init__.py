"""Finds or builds the Airflow on which a project's DAGs load."""
