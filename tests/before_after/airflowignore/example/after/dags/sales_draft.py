from airflow import DAG

dag = DAG("draft")
