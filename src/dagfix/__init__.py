"""Rewrites an Airflow DAG repository for speed, and proves that the DAGs are the same."""
