"""Small projects on disk."""

import subprocess

DAG = 'from airflow import DAG\n\ndag = DAG("a")\n'


def lay_out(root, files, marked=True):
    """`files` maps a path to text or bytes. An empty `.git` marks the root."""
    root.mkdir(parents=True, exist_ok=True)
    if marked:
        (root / ".git").mkdir(exist_ok=True)
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def snapshot(root):
    """Every file's bytes, apart from git's and dagfix's own."""
    return {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in root.rglob("*")
        if path.is_file() and path.relative_to(root).parts[0] not in (".git", ".dagfix")
    }


def git(root, *words, **options):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "core.autocrlf=false"]
    return subprocess.run(["git", *identity, *words], cwd=root, check=True, capture_output=True, **options).stdout


def commit_all(root):
    git(root, "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Start")


def names(workspace, paths):
    return sorted(map(workspace.layout.relative, paths))
