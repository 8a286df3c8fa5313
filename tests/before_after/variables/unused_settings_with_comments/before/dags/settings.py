from airflow.models import Variable

BUCKET = Variable.get("bucket")
OLD_QUEUE = Variable.get("old_queue")

# Set by the platform team.
TOPIC = Variable.get("topic")
ARCHIVE = Variable.get("archive", "cold")  # not in staging
