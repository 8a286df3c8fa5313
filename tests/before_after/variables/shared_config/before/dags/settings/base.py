from typing import Final

from airflow.models import Variable

SCHEDULE = Variable.get("schedule", "@daily")
LAKE = Variable.get("lake")  # no trailing slash
RETRIES: Final[int] = int(Variable.get("retries"))
_UNUSED = Variable.get("old_lake")
