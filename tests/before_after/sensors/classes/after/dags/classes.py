from datetime import datetime

import waiting
from airflow import DAG

with DAG("classes", start_date=datetime(2025, 3, 1), schedule="@daily"):
    waiting.Ready(task_id="ready", mode="reschedule", timeout=24 * 60 * 60)
    waiting.Closed(task_id="closed")
    waiting.Launching(task_id="launching", timeout=24 * 60 * 60)
    waiting.Counting(task_id="counting", timeout=24 * 60 * 60)
    waiting.Eager(task_id="eager", timeout=24 * 60 * 60)
    waiting.Eager(
        task_id="calmed",
        poke_interval=300,
        mode="reschedule",
        timeout=24 * 60 * 60,
    )
    waiting.Bounded(task_id="bounded", mode="reschedule")
    waiting.Holding(task_id="holding", timeout=24 * 60 * 60)
