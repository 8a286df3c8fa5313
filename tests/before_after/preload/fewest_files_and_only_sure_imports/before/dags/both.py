from airflow import DAG

from lib import sql, web

DAG("both", schedule=None, params={"modules": str([sql, web])})
