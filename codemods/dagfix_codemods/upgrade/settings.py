"""Lists the options of the project's own configuration that Airflow 3 no longer honours.

## What it does

Changes nothing. It names `[core] enable_xcom_pickling` where that is on, in `airflow.cfg` or in a container's
environment.

## Why

Every file loads. A task then fails when it returns a value that cannot be written as JSON.

## What it leaves

The options that concern only the deployment. `airflow config lint` lists those.

## Safety

Nothing is written. Remove the option once the tasks do without it, and it leaves the list.
"""

from collections.abc import Iterator

from dagfix.analysis.project import Project
from dagfix.rewrite.engine.change import Skip
from dagfix_codemods.upgrade.fixes import crosses_to_3


def find(project: Project) -> Iterator[Skip]:
    title = "XComs can no longer be pickled"
    cure = "Have tasks pass values that can be written as JSON, or give an XCom backend. Then remove the option."
    # A finding belongs to a file that may be changed, and the option's own place is what blocks it.
    dag_files = sorted(filter(project.may_change, project.dag_files))
    for option in project.workspace.airflow_config.all("core", "enable_xcom_pickling"):
        if option.switch and dag_files and crosses_to_3(project):
            place = f"{option.path.name}:{option.line}"
            yield Skip(
                dag_files[0], 1, place, f"{title} ({place})", "an option is gone", cure, (option.path, option.line)
            )
