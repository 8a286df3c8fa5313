"""Runs inside the user's Airflow: Python 3.8 and later, standard library only."""
