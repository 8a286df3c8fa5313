"""Has the DAG processor import once what every parse would import anew.

## What it does
- A provider module that the parse reaches only through the project's own modules gets an import, marked
  `# noqa: F401`, in a DAG file that loads it anyway. So does `hooks.ssh` in `from ...hooks import ssh`, and any other
  module of Airflow's that measures slow, such as the one behind `from airflow.sdk import task`. As few files are
  changed as cover all such modules.
- Heavy libraries that the parse really needs, such as for a base class, go into `plugins/preload_libraries.py`, which
  imports them in the scheduler and the DAG processor. So does any other that measures slow and could not be moved.

## Why
The DAG processor imports the `airflow.*` modules that stand at the top of any DAG file once, before it forks, and
keeps them for every file. It does not look into your own modules, so each file pays for their providers at each parse.
It loads plugins before it forks, too.

## What it leaves
- Providers, before Airflow 2.6, on 3.0.0 to 3.0.3, and where the project turns `parsing_pre_import_modules` off:
  these do not import ahead.
- What is imported under `try` or `if`, since it may not be installed, unless the profile saw the library load.
- A provider that is imported below code that sets the environment.
- A module of `airflow.contrib`, whose import alone loads nothing.
- A library that is known to start threads, such as gRPC's clients, and one that is imported after code that sets the
  environment or `sys.path`.

## Safety
The DAG file loaded the provider already, so nothing new can fail. A worker gains nothing, and the DAG processor's own
memory grows by the library's size.

The plugin always needs a decision. `plugins/` must be deployed to the scheduler or DAG processor, which then needs a
restart to see a new version of the library, and a library that starts threads may not survive the fork. Managed
services were not tried.
"""

from collections.abc import Iterator

from dagfix.analysis.project import Project
from dagfix.rewrite.engine.change import Change
from dagfix_codemods.preload.plugin import plugin_change
from dagfix_codemods.preload.providers import provider_changes


def find(project: Project) -> Iterator[Change]:
    yield from provider_changes(project) if project.pre_imports else ()
    yield from filter(None, [plugin_change(project)])
