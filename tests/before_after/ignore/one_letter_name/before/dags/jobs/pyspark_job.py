from airflow import DAG

dag = DAG("job")
