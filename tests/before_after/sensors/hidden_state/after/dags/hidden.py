import os
import time
from datetime import datetime, timedelta
from functools import cached_property

from airflow import DAG
from airflow.decorators import task
from airflow.models import XCom
from airflow.sensors.base import BaseSensorOperator
from airflow.sensors.python import PythonSensor

SEEN = set()
PATH_KEY = "path"


class Streak:
    def __init__(self):
        self.length = 0

    def extend_by_one(self):
        self.length += 1
        return self.length > 2


class Streaky(BaseSensorOperator):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.streak = Streak()

    def poke(self, context):
        return self.streak.extend_by_one()


class Patient(BaseSensorOperator):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.started = time.time()

    def poke(self, context):
        return time.time() - self.started > 600


class Grown(BaseSensorOperator):
    @cached_property
    def first_size(self):
        return os.path.getsize("log")

    def poke(self, context):
        return self.first_size < os.path.getsize("log")


class Counting(BaseSensorOperator):
    def poke(self, context):
        context["pokes"] = context.get("pokes", 0) + 1
        return context["pokes"] > 2


def third_time(check):
    calls = []

    def wrapper():
        calls.append(check())
        return len(calls) > 2

    return wrapper


@third_time
def decorated():
    return True


def is_new(name):
    known = name in SEEN
    SEEN.add(name)
    return not known


def settled():
    return not any(map(is_new, os.listdir("in")))


def uses_object(streak):
    return streak.extend_by_one()


def reads_the_model(ti):
    count = XCom.get_value(ti_key=ti.key, key="count") or 0
    ti.xcom_push("count", count + 1)
    return count > 2


def relays(ti, **kwargs):
    path = ti.xcom_pull(task_ids="upstream", key=PATH_KEY)
    ti.xcom_push(key=PATH_KEY, value=path)
    return os.path.exists(path + kwargs.pop("suffix", ""))


@task.sensor(timeout=900)
def past(deadline):
    return datetime.now() > deadline


with DAG("hidden", schedule="@daily", default_args={"timeout": 900}):
    Streaky(task_id="helper_object")
    Patient(task_id="clock_in_constructor")
    Grown(task_id="cache")
    Counting(task_id="context")
    PythonSensor(task_id="decorator", python_callable=decorated)
    PythonSensor(task_id="handed_to_map", python_callable=settled)
    PythonSensor(task_id="argument", python_callable=uses_object, op_args=[Streak()])
    PythonSensor(task_id="model", python_callable=reads_the_model)
    PythonSensor(task_id="stateless", python_callable=relays, mode="reschedule")
    past(datetime.now() + timedelta(minutes=5))

with DAG("shared", schedule="@weekly", default_args={"python_callable": settled}):
    PythonSensor(task_id="from_default_args")
