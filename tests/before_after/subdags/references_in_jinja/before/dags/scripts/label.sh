echo costs {{ ti.xcom_pull(task_ids="fetch") }}
