"""What Airflow's classes are, by version."""
