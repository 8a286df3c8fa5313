"""What a project can configure."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    target_version: tuple[int, int] | None = None
    import_roots: tuple[str, ...] = ()
    heavy_modules: tuple[str, ...] = ()
    sensor_timeout: int = 24 * 60 * 60
    airflow: str | None = None
    dag_folders: tuple[str, ...] = ()
