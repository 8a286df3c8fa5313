from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator


def echo(word, dag):
    return BashOperator(task_id=word, bash_command=f"echo {word}", dag=dag)


def nightly(parent_name: str, child_name: str, start) -> DAG:
    """The nightly steps.

    :param parent_name: id of the parent
    :param child_name: id of the operator
    :param start: first day, which is the same as
        that of the parent
    :type start: datetime
    """
    dag_id = "%s.%s" % (parent_name, child_name)
    subdag = DAG(
        dag_id,
        start_date=start,  # never earlier than the parent's
        schedule=None,
    )

    # Count before the stock moves.
    count = echo("count", subdag)
    script = """
echo one
    echo two
"""
    count >> BashOperator(
        task_id="move",
        bash_command=script,
        dag=subdag,
    )
    return subdag
