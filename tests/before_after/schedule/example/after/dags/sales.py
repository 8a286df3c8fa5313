from datetime import timedelta

import pendulum
from airflow import DAG
from airflow.timetables.interval import (
    CronDataIntervalTimetable,
    DeltaDataIntervalTimetable,
)

START = pendulum.datetime(2024, 1, 1, tz="Europe/Paris")

sales = DAG(
    "sales",
    start_date=START,
    schedule=CronDataIntervalTimetable("0 3 * * *", timezone="Europe/Paris"),
)
tidy = DAG(
    "tidy",
    start_date=START,
    schedule=DeltaDataIntervalTimetable(timedelta(days=1)),
)
