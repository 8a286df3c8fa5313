from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator


def pod(name):
    return KubernetesPodOperator(task_id=name, image=f"jobs/{name}")
