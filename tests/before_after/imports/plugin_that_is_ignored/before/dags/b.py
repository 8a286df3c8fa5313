import pandas
from airflow import DAG

dag = DAG("b", schedule=None, tags=list(pandas.Series(["x"])))
