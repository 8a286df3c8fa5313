"""The versions of Airflow that a project's deployment files name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dagfix.project.deployment import Deployment, yaml_mappings
from dagfix.project.release import release

# These read lower-case text and start with a literal where they can: lock files are long, and `re` then skips ahead.
_PACKAGE = r"apache(?<![\w-]apache)[-_]airflow(?:-core)?(?:\s*\[[^\]]*\])?"
_VERSION = r"([123])[._](\d{1,2})(?!\d)(?:[._](\d{1,3}))?"
_IMAGE = r"(?:apache/|bitnami\w*/|puckel/docker-|/ap-|mwaa-docker-images/)airflow(?:-worker|-scheduler)?:(?:slim-)?"
_COMPOSER = r"composer-(?:[\w.]+-){1,3}?airflow-"
_EXACT = [
    re.compile(pattern + _VERSION)
    for pattern in (
        _PACKAGE + r"""["']?\s*={1,3}\s*["']?=*""",
        _PACKAGE + r"""["']?\s*=\s*\{[^}]*?version\s*=\s*["']=*""",
        r'name = "apache-airflow"\s+version = "',
        r'"apache-airflow": \{[^}]*?"version": "==',
        r"- (?:conda-forge::)?airflow ?==? ?",
        _IMAGE,
        r"mwaa-local(?:-runner)?:v?",
        r"apache/airflow/constraints-",
        _COMPOSER,
        r"""airflow(?<![a-z]airflow)(?<!min[_-]airflow)[_-]?version["']?\s*[:?]?[=: ]-?\s*["']?v?""",
    )
]
_AT_LEAST = re.compile(
    _PACKAGE + r"""["']?\s*(?:=\s*(?:\{[^}]*?version\s*=\s*)?["'])?\(?(?:<[\d.= ]+,\s*)?(?:>=|~=?|\^)\s*""" + _VERSION
)
_MAJOR_ONLY = re.compile(rf"(?:{_COMPOSER}|{_PACKAGE}\s*==\s*)([23])(?!\d|\.\d)")
_ASTRO_RUNTIME = re.compile(r"astro(?:-runtime|[\w.-]*/runtime):(\d{1,2})(?!\d)(?:\.(\d{1,2})(\.\d)?)?")
_LAST_ASTRO_RUNTIME_OF_AIRFLOW_2 = 13
# The keys that name an image and its tag apart, in Helm values and in a kustomization.
_IMAGE_KEYS = (("repository", "tag"), ("defaultAirflowRepository", "defaultAirflowTag"), ("name", "newTag"))


@dataclass(frozen=True, order=True)
class Pin:
    version: tuple[int, int]
    path: Path
    exact: bool = True
    any_minor: bool = False
    """It names only the major version."""


def find_pins(deployment: Deployment) -> list[Pin]:
    """The oldest first, since code for an old Airflow mostly runs on a newer one. Ranges count only alone."""
    pins = [pin for path, text in deployment.texts.items() for pin in _pins_in(path, text)]
    pins = [pin for pin in pins if pin.exact] or [pin for pin in pins if pin.any_minor] or pins
    nearest = deployment.nearest({pin.path for pin in pins})
    return sorted({pin for pin in pins if pin.path in nearest})


def _pins_in(path: Path, written: str) -> Iterator[Pin]:
    text = written.lower()
    if not any(word in text for word in ("airflow", "astro", "mwaa")):
        return
    text = "\n".join([text, *_images(path, written)]) if "tag" in text else text
    for pattern in _EXACT:
        yield from (Pin(release(*numbers), path) for numbers in pattern.findall(text))
    yield from (Pin(release(major, minor), path, exact=False) for major, minor, _ in _AT_LEAST.findall(text))
    yield from (Pin(release(major, 0), path, exact=False, any_minor=True) for major in _MAJOR_ONLY.findall(text))
    for major, minor, patch in _ASTRO_RUNTIME.findall(text):
        # Runtime 3.0.4 has Airflow 2.1, and 13 has 2.11. Then the tags became Airflow's version and a build: 3.1-12.
        if major == "3" and minor and not patch:
            yield Pin(release(major, minor), path)
        elif 3 <= int(major) <= _LAST_ASTRO_RUNTIME_OF_AIRFLOW_2 and (patch or major != "3"):
            yield Pin(release(2, int(major) - 2), path)


def _images(path: Path, text: str) -> Iterator[str]:
    """As `repository:tag`. Airflow's own chart falls back on Airflow's own image."""
    for key, values in yaml_mappings(path, text):
        given = {name: node.value for name, node in values.items() if node.value not in ("", "~", "null")}
        for repository, tag in _IMAGE_KEYS:
            default = "apache/airflow" if key == "airflow" or tag == "defaultAirflowTag" else ""
            if tag in given:
                yield f"{given.get('newName') or given.get(repository, default)}:{given[tag]}".lower()
