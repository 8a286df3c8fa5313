from airflow import DAG

dag = DAG("old")
