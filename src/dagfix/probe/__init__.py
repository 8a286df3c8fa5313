"""Runs inside the user's Airflow, where dagfix is not installed: Python 3.8 or later, the standard library only.

`start.py` is run as a script, and `server.py` says what it answers.
"""
