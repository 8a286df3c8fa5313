from datetime import datetime

import waiting
from airflow import DAG

with DAG("classes", start_date=datetime(2025, 3, 1), schedule="@daily"):
    waiting.Ready(task_id="ready")
    waiting.Closed(task_id="closed")
    waiting.Launching(task_id="launching")
    waiting.Counting(task_id="counting")
    waiting.Eager(task_id="eager")
    waiting.Eager(task_id="calmed", poke_interval=300)
    waiting.Bounded(task_id="bounded")
    waiting.Holding(task_id="holding")
