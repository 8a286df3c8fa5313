import pytest

from cli.running import PROJECT
from project.trees import lay_out


@pytest.fixture
def root(tmp_path):
    return lay_out(tmp_path / "project", PROJECT)
