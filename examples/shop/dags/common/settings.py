from airflow.models import Variable

BUCKET = Variable.get("bucket")
BATCH_SIZE = int(Variable.get("batch_size", default_var=500))
