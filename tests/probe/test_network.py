"""User code runs with the network open only if the user says so."""

import select
import socket

import pytest

from dagfix.evidence.options import EvidenceOptions
from dagfix.evidence.sandbox import isolation
from dagfix.workflows.measure import measure
from evidence.projects import dag_file, project_at, write

pytestmark = pytest.mark.airflow


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


@pytest.fixture
def connecting(airflow2, listener, tmp_path):
    top = f"import socket; socket.create_connection({listener.getsockname()!r})"
    return project_at(write(tmp_path, {"dags/a.py": dag_file(top=top)}), airflow2)


def was_reached(listener):
    return bool(select.select([listener], [], [], 0)[0])


def test_a_launcher_that_closes_nothing_is_found_out(connecting, listener, monkeypatch):
    monkeypatch.setattr(isolation, "launcher", lambda close_network: ["env"])
    questions = []
    with pytest.raises(isolation.NetworkOpenError):
        measure(*connecting, EvidenceOptions(confirm=questions.append))
    assert len(questions) == 1
    assert not was_reached(listener)
