"""An Airflow DAG."""

from factory import make

built = make("made")
