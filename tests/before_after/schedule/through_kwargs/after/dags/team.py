import json
from datetime import datetime, timedelta

import pendulum
from airflow import DAG
from airflow.sdk.timezone import coerce_datetime
from airflow.settings import TIMEZONE
from airflow.timetables.interval import (
    CronDataIntervalTimetable,
    DeltaDataIntervalTimetable,
)
from dateutil.relativedelta import relativedelta

START = datetime(2024, 1, 1)


def with_data_intervals(schedule, start_date=None, default_args=None):
    """The timetable that Airflow 2 made of a cron string or a time span."""
    if isinstance(schedule, (timedelta, relativedelta)):
        return DeltaDataIntervalTimetable(schedule)
    if not isinstance(schedule, str) or schedule in ("@once", "@continuous"):
        return schedule
    if not getattr(start_date, "tzinfo", None):
        start_date = (default_args or {}).get("start_date")
    if isinstance(start_date, str):
        start_date = pendulum.parse(start_date, tz=TIMEZONE)
    zone = coerce_datetime(start_date).timezone if start_date else TIMEZONE
    return CronDataIntervalTimetable(schedule, zone)


def with_old_schedule(arguments, **dates):
    """A DAG's arguments, with the timetable that Airflow 2 made of them."""
    names = ("timetable", "schedule_interval", "schedule")
    given = [arguments[name] for name in names if name in arguments]
    rest = {key: value for key, value in arguments.items() if key not in names}
    for key in rest.keys() & {"start_date", "default_args"}:
        dates[key] = rest[key]
    schedule = given[0] if given else timedelta(days=1)
    return {**rest, "schedule": with_data_intervals(schedule, **dates)}


def make_dag(name, **options):
    tags = ["daily"] if options["schedule"] == "@daily" else []
    return DAG(
        name,
        start_date=START,
        tags=tags,
        catchup=True,
        **with_old_schedule(options, start_date=START),
    )


orders = make_dag("orders", schedule="@daily")
with open("stock.json") as file:
    stock = DAG(
        "stock",
        start_date=START,
        **with_old_schedule({"catchup": True, **json.load(file)}, start_date=START),
    )
