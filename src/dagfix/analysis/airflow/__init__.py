"""What the code means to Airflow: DAGs, tasks, templates and the processes that run them."""
