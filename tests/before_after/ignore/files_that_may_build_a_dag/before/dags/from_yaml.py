"""Airflow DAGs."""

from dagfactory import load_yaml_dags

load_yaml_dags(globals_dict=globals())
