"""Real Airflows for the tests, installed into dagfix's cache on first use."""

import pytest

from dagfix.evidence.environment.install import install

LIBRARIES = ("boto3", "numpy", "pandas")


@pytest.fixture(scope="session")
def airflow2():
    return install("2.11", LIBRARIES)


@pytest.fixture(scope="session")
def airflow3():
    return install("3", LIBRARIES)
