"""A version of Airflow whose patch number is known."""


class Release(tuple[int, int]):
    """It is its major and minor number wherever versions are compared. Only `patch_of` sees the third."""

    patch: int | None = None


def release(major: int | str, minor: int | str, patch: int | str | None = None) -> Release:
    made = Release((int(major), int(minor)))
    made.patch = None if patch is None or patch == "" else int(patch)
    return made


def patch_of(version: tuple[int, int] | None) -> int | None:
    return version.patch if isinstance(version, Release) else None
