"""`.dagfix/`, where undo's journals and the timing history are kept."""

from pathlib import Path

from dagfix.errors import DagfixError

FOLDER_NAME = ".dagfix"
_FORMAT = "1"


def state_path(root: Path) -> Path:
    """The folder, for reading: it may not exist."""
    folder = root / FOLDER_NAME
    if folder.is_symlink():
        raise DagfixError(f"{folder} is a link, and dagfix writes nothing outside the project; remove it")
    version = folder / "format"
    if version.is_file() and version.read_bytes().strip() not in (_FORMAT.encode(), b""):
        raise DagfixError(f"{folder} was written by another version of dagfix; use that version, or delete the folder")
    return folder


def state_folder(root: Path) -> Path:
    """The folder, for writing. Keep Python and zip files out of it: it may lie in a DAG folder."""
    folder = state_path(root)
    folder.mkdir(exist_ok=True)
    for name, text in ((".gitignore", "*"), ("format", _FORMAT)):
        path = folder / name
        if not path.is_symlink() and not (path.exists() and path.stat().st_size):
            path.write_text(text + "\n")
    return folder
