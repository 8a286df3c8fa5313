"""The containers that run a project's Airflow, as its Dockerfiles and compose files describe them."""

from dagfix.project.containers.choice import airflow_containers, describes_container
from dagfix.project.containers.container import Container, Mount, PipInstall, Stated

__all__ = ["Container", "Mount", "PipInstall", "Stated", "airflow_containers", "describes_container"]
