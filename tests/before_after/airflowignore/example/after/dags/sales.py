from airflow import DAG

dag = DAG("sales")
