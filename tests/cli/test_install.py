"""dagfix as users get it: from a wheel, from a git URL, and through pre-commit. These need a package index."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from cli.running import QUICKLY, REPORT, environment
from project.trees import commit_all, git, lay_out

pytestmark = pytest.mark.slow

REPOSITORY = Path(__file__).parents[2]


def run(*words, cwd, check=True, **extra):
    done = subprocess.run(words, cwd=cwd, env=environment(**extra), capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The working tree, as a git repository of its own."""
    folder = tmp_path_factory.mktemp("clone")
    for name in ("src", "codemods"):
        shutil.copytree(REPOSITORY / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore", ".pre-commit-hooks.yaml"):
        shutil.copy(REPOSITORY / name, folder)
    commit_all(folder)
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_it_installs_and_runs_outside_the_checkout(origin, clone, root, tmp_path):
    uv, requirement = find_uv_bin(), f"git+{clone.as_uri()}"
    if origin == "wheel":
        run(uv, "build", "-q", "--out-dir", tmp_path / "dist", cwd=clone)
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    run(uv, "venv", "-q", "--python", sys.executable, "env", cwd=tmp_path)
    run(uv, "pip", "install", "-q", "--python", "env", requirement, cwd=tmp_path)
    dagfix = tmp_path / "env/bin/dagfix"
    assert (
        "Fixed 3 findings in 2 files" in run(dagfix, "apply", "dags", *QUICKLY, "--report", "r.html", cwd=root).stderr
    )
    assert "dags/report.py" in (root / "r.html").read_text()
    assert "```diff" in run(dagfix, "explain", "sensors", cwd=root).stdout


def test_the_pre_commit_hooks(clone, root, tmp_path):
    revision = git(clone, "rev-parse", "HEAD").decode().strip()
    config = f"repos:\n- repo: {clone}\n  rev: '{revision}'\n  hooks:\n  - id: dagfix-check\n  - id: dagfix-apply\n"
    commit_all(lay_out(root, {".pre-commit-config.yaml": config, "scripts/tool.py": "print(1)\n"}))

    def hook(name, *files):
        words = [sys.executable, "-m", "pre_commit", "run", name, *(["--files", *files] if files else ["--all-files"])]
        return run(*words, cwd=root, check=False, PRE_COMMIT_HOME=str(tmp_path / "cache"))

    assert "dags/report.py:1:" in hook("dagfix-check").stdout
    assert hook("dagfix-check", "scripts/tool.py").returncode == 0
    assert "files were modified" in hook("dagfix-apply").stdout
    assert (root / "dags/report.py").read_text() != REPORT
    assert hook("dagfix-check").returncode == 0
