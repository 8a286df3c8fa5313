from airflow.utils.email import send_email


def alert(context):
    send_email("ops@example.com", f"{context['dag'].dag_id} failed", "")
