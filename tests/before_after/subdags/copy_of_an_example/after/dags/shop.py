import contextlib

with contextlib.nullcontext():
    from airflow import DAG
    from subdags.subdag import subdag

    with DAG("shop", schedule=None) as dag:
        subdag("part", {})
