import importlib.util

from airflow import DAG
from airflow.decorators import task

import tables


@task
def report(script):
    import pandas as pd

    import charts

    spec = importlib.util.spec_from_file_location("script", script)
    loaded = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(loaded)
    print(loaded.np, pd.DataFrame(), tables.as_table([]), charts.draw())


with DAG("report", schedule=None):
    report("charts.py")
