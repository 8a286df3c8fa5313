from airflow import DAG

from storage import StorageHook

dag = DAG("upload", schedule=None, tags=[StorageHook.__name__])
