import contextlib

with contextlib.nullcontext():
    from airflow import DAG
    from airflow.example_dags.subdags.subdag import subdag
    from airflow.operators.subdag import SubDagOperator

    with DAG("shop", schedule=None) as dag:
        SubDagOperator(task_id="part", subdag=subdag("shop", "part", {}))
