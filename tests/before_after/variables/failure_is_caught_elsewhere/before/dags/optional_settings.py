from airflow.models import Variable

CHANNEL = Variable.get("channel")
