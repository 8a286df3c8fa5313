from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.utils.task_group import TaskGroup


def echo(word, dag):
    return BashOperator(task_id=word, bash_command=f"echo {word}", dag=dag)


def nightly(parent_dag: DAG, child_name: str) -> TaskGroup:
    """The nightly steps.

    :param parent_dag: The DAG that the group is part of
    :param child_name: id of the operator
    """
    # never earlier than the parent's
    with TaskGroup(child_name, dag=parent_dag) as group:
        # Count before the stock moves.
        count = echo("count", parent_dag)
        script = """
echo one
    echo two
"""
        count >> BashOperator(
            task_id="move",
            bash_command=script,
            dag=parent_dag,
        )

    return group
