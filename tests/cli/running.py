"""Runs dagfix as a user does, and the small project that it is run on."""

import os
import subprocess
import sys

import pexpect
import pyte

REPORT = """\
import pandas as pd
from airflow import DAG
from airflow.operators.python import PythonOperator


def total():
    # One row is enough.
    return int(pd.Series([1, 2]).sum())


with DAG("report", schedule=None) as dag:
    PythonOperator(task_id="total", python_callable=total)
"""
WAIT = """\
from airflow import DAG
from airflow.sensors.filesystem import FileSensor

with DAG("wait", schedule=None) as dag:
    FileSensor(task_id="orders", filepath="/data/orders", poke_interval=300)
    FileSensor(task_id="refunds", filepath="/data/refunds", poke_interval=300)
"""
PROJECT = {"dags/report.py": REPORT, "dags/wait.py": WAIT, "requirements.txt": "apache-airflow==2.11.0\n"}
QUICKLY = ("--no-verify", "--no-measure")
COMMAND = (sys.executable, "-m", "dagfix")
_INHERITED = ("NO_COLOR", "FORCE_COLOR", "COLUMNS", "LINES", "VIRTUAL_ENV", "CONDA_PREFIX", "TTY_COMPATIBLE")


def environment(**extra):
    return {key: value for key, value in os.environ.items() if key not in _INHERITED} | {"TERM": "xterm"} | extra


def dagfix(cwd, *words, text=True, **extra):
    done = subprocess.run(
        [*COMMAND, *words], cwd=cwd, env=environment(**extra), stdin=subprocess.DEVNULL, capture_output=True, text=text
    )
    assert "Traceback" not in str(done.stderr), done.stderr
    return done


class Terminal:
    """dagfix on a real pseudo-terminal, 80 columns wide."""

    def __init__(self, cwd, *words, **extra):
        arguments = [*COMMAND[1:], *words]
        self.child = pexpect.spawn(COMMAND[0], arguments, cwd=cwd, env=environment(**extra), dimensions=(24, 80))
        self.child.timeout = 60
        self.output = b""

    def wait_for_question(self):
        self.child.expect(rb"Make this change \[")
        self.output += self.child.before + self.child.after
        self.child.waitnoecho()

    def answer(self, keys):
        for key in keys:
            self.wait_for_question()
            self.child.send(key)
        return self.finish()

    def finish(self):
        self.child.expect(pexpect.EOF)
        self.output += self.child.before
        self.child.close()
        return self.child.exitstatus

    def screen(self):
        screen = pyte.Screen(80, 400)
        pyte.ByteStream(screen).feed(self.output)
        return "\n".join(line.rstrip() for line in screen.display).rstrip()
