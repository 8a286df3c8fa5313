"""What the usual images and managed services install beside Airflow. Projects seldom list it themselves."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from dagfix.evidence.environment.known_modules import requirement_for


@dataclass(frozen=True)
class Image:
    name: str
    sign: str
    """A pattern for its name, or for the resource that creates the service."""
    always: tuple[str, ...]
    """Airflow looks for these by itself: a task decorator, `executor_config`, a hook's driver."""
    modules: str
    """The rest is large, so only what the project imports of it is installed."""

    def packages(self, imported: Collection[str]) -> list[str]:
        brought = (module for module in imported if module.partition(".")[0] in self.modules.split())
        return [*self.always, *sorted(set(filter(None, map(requirement_for, brought))))]


_POSTGRES, _KUBERNETES = "apache-airflow[postgres]", "apache-airflow[cncf-kubernetes]"
_OFFICIAL = (
    "azure boto3 botocore bs4 celery docker elasticsearch gcsfs google googleapiclient grpc hvac kubernetes lxml numpy "
    "pandas pandas_gbq paramiko psycopg2 pyarrow pyodbc redis redshift_connector requests sendgrid slack_sdk snowflake "
    "sshtunnel statsd"
)
_COMPOSER = (
    "apache_beam celery db_dtypes docker gcsfs google googleapiclient grpc hvac kubernetes numpy pandas pandas_gbq "
    "paramiko psycopg2 pyarrow pymysql redis requests scipy sendgrid sklearn sshtunnel statsd"
)
_IMAGES = (
    Image("Astro Runtime", r"astro-runtime|astronomer\S*/(?:runtime|ap-airflow)", (_POSTGRES, _KUBERNETES), _OFFICIAL),
    Image("Cloud Composer", r"composer-[\d.]+-airflow|google_composer_env", (_POSTGRES, _KUBERNETES), _COMPOSER),
    Image("MWAA", r"mwaa", (_POSTGRES, "apache-airflow[amazon]"), "boto3 botocore celery lxml numpy pandas psycopg2"),
    Image("the official image", r"(?:apache|bitnami\w*)/airflow(?!:slim|[/\w-])", (_POSTGRES, _KUBERNETES), _OFFICIAL),
)


def image_in(texts: Iterable[str]) -> Image | None:
    """By the first text that names any."""
    return next((image for text in texts for image in _IMAGES if re.search(image.sign, text, re.IGNORECASE)), None)
