"""Which package provides a module. Only these are ever installed for an import: a guessed name may be a stranger's."""

import re
from collections.abc import Iterable, Iterator

from dagfix.catalog.shipped import VERSIONS, entry_at

_IMPORT = re.compile(r"^([ \t]*)(?:import ([\w., ]+)|from (\w[\w.]*) import (\([^)]*|.*))", re.MULTILINE)
_DECORATOR = re.compile(r"@task\.(kubernetes|docker|virtualenv|pyspark|sftp_sensor)")
_DECORATOR_MODULES = {
    "kubernetes": "airflow.providers.cncf.kubernetes",
    "docker": "airflow.providers.docker",
    "virtualenv": "virtualenv",
    "pyspark": "airflow.providers.apache.spark",
    "sftp_sensor": "airflow.providers.sftp",
}
_PROVIDER = re.compile(r"airflow\.providers\.((?:apache|atlassian|cncf|common|dbt|microsoft)\.\w+|\w+)")
# The last release that forwards the import paths of 1.10 to providers.
_FORWARDING = VERSIONS.index((2, 11))

_NAMED_AS_THE_MODULE = """
    aiobotocore aiofiles aiohttp alembic altair anthropic apache_beam arrow asyncpg awswrangler backoff bcrypt boto3
    botocore cachetools catboost celery cerberus chardet chromadb clickhouse_connect clickhouse_driver cloudpickle
    colorama confluent_kafka croniter cryptography cx_Oracle dacite dask datadog datasets dateparser db_dtypes
    defusedxml deltalake dill dlt docker duckdb dynaconf elasticsearch emoji faker fastavro fastparquet feedparser
    fiona folium fsspec ftputil furl gcsfs geojson geopandas geopy graphviz great_expectations gspread h3 h5py holidays
    html2text html5lib httplib2 httpx huggingface_hub humanize hvac ijson inflection influxdb influxdb_client isodate
    jira jmespath joblib jsonlines jsonpath_ng jsonschema kaggle kubernetes langchain langchain_community langchain_core
    langchain_openai langdetect ldap3 lightgbm loguru lxml markdown marshmallow matplotlib minio mlflow more_itertools
    msal nbformat neo4j netCDF4 networkx nltk numpy oauth2client oauthlib omegaconf openai openpyxl optuna oracledb
    orjson pandas pandas_gbq pandera papermill paramiko pdfplumber pexpect phonenumbers pika playwright plotly polars
    praw prometheus_client psutil py7zr pyarrow pyathena pycountry pydantic pydantic_settings pydash pygsheets pyhive
    pyiceberg pymongo pymssql pymysql pyodbc pypdf PyPDF2 pyproj pysftp pyspark pytz qdrant_client rapidfuzz rasterio
    rdflib redis redshift_connector regex reportlab requests requests_oauthlib requests_toolbelt retry retrying s3fs
    scipy scrapy seaborn selenium sendgrid sentry_sdk shapely simple_salesforce simplejson slack_sdk smart_open spotipy
    sqlalchemy_utils sqlglot sqlmodel sqlparse sshtunnel statsd statsmodels stripe structlog tableauserverclient
    tabulate tenacity textblob toml tomli toolz tqdm trino tweepy twilio typer tzlocal ujson unidecode validators
    virtualenv webdriver_manager xarray xgboost xlrd xlsxwriter xmltodict yfinance zeep zstandard
"""
_NAMED_OTHERWISE = """
    airflow.kubernetes=apache-airflow[cncf-kubernetes] airflow.providers.standard=apache-airflow-providers-standard
    airflow_dbt=airflow-dbt apiclient=google-api-python-client atlassian=atlassian-python-api
    azure.core=azure-core azure.identity=azure-identity azure.keyvault.secrets=azure-keyvault-secrets
    azure.storage.blob=azure-storage-blob azure.storage.filedatalake=azure-storage-file-datalake bs4=beautifulsoup4
    bson=pymongo cassandra=cassandra-driver cosmos=astronomer-cosmos Crypto=pycryptodome cv2=opencv-python-headless
    dagfactory=dag-factory databricks.sdk=databricks-sdk databricks.sql=databricks-sql-connector
    dateutil=python-dateutil dbt=dbt-core decouple=python-decouple distutils=setuptools docx=python-docx
    dotenv=python-dotenv fitz=pymupdf flask_appbuilder=apache-airflow[fab] git=gitpython github=pygithub
    gitlab=python-gitlab gnupg=python-gnupg google.api_core=google-api-core google.auth=google-auth
    google.cloud.aiplatform=google-cloud-aiplatform google.cloud.bigquery=google-cloud-bigquery
    google.cloud.dataproc_v1=google-cloud-dataproc google.cloud.exceptions=google-cloud-core
    google.cloud.firestore=google-cloud-firestore google.cloud.logging=google-cloud-logging
    google.cloud.pubsub_v1=google-cloud-pubsub google.cloud.secretmanager=google-cloud-secret-manager
    google.cloud.storage=google-cloud-storage google.oauth2=google-auth google.protobuf=protobuf
    google_auth_oauthlib=google-auth-oauthlib googleapiclient=google-api-python-client grpc=grpcio jwt=pyjwt
    kafka=kafka-python Levenshtein=levenshtein magic=python-magic mysql.connector=mysql-connector-python
    MySQLdb=mysqlclient office365=office365-rest-python-client OpenSSL=pyopenssl opensearchpy=opensearch-py PIL=pillow
    pkg_resources=setuptools<81 pptx=python-pptx psycopg=psycopg[binary] psycopg2=psycopg2-binary
    ruamel.yaml=ruamel.yaml setuptools=setuptools sklearn=scikit-learn slack=slack-sdk slugify=python-slugify
    snowflake.connector=snowflake-connector-python snowflake.sqlalchemy=snowflake-sqlalchemy
    telegram=python-telegram-bot yaml=pyyaml
"""
_REQUIREMENTS = {module: module.lower().replace("_", "-") for module in _NAMED_AS_THE_MODULE.split()} | {
    module: requirement for module, _, requirement in (pair.partition("=") for pair in _NAMED_OTHERWISE.split())
}

# An old library seldom rules out the later release that breaks it. Each row: the error, and what cures it.
_ERRORS = (
    (
        r"numpy\.dtype size changed|_ARRAY_API not found|multiarray failed to import|in the NumPy 2\.0 release",
        "numpy<2",
    ),
    (r"Descriptors cannot (not )?be created directly", "protobuf<3.21"),
    (r"no attribute 'DSSKey'|name 'DSSKey'", "paramiko<4"),
    (r"name 'cascaded_union'", "shapely<2.1"),
    (r"name 'soft_unicode'", "markupsafe<2.1"),
    (r"from 'werkzeug\.urls'", "werkzeug<3"),
    (r"flask_limiter\.wrappers", "flask-limiter<3.13"),
    (r"name 'DEFAULT_CIPHERS'|name 'appengine'", "urllib3<2"),
    (r"Virtualenv\w* requires virtualenv", "virtualenv"),
)


def imported_modules(text: str, top_level_only: bool = False) -> set[str]:
    """`from a import b` gives "a.b", since `b` may be a module."""
    found = {_DECORATOR_MODULES[name] for name in _DECORATOR.findall(text)}
    for indent, plain, package, names in _IMPORT.findall(text):
        if not (indent and top_level_only):
            parts = (part.split() for part in re.sub(r"#.*|\(", "", plain or names).split(","))
            found.update(f"{package}.{words[0]}" if package else words[0] for words in parts if words)
    return found


def requirement_for(module: str) -> str | None:
    """A provider is asked for as an extra of Airflow, which can name only real ones."""
    parts = module.split(".")
    for length in range(len(parts), 0, -1):
        if requirement := _REQUIREMENTS.get(".".join(parts[:length])):
            return requirement
    provider = _PROVIDER.match(module)
    return f"apache-airflow[{re.sub(r'[._]', '-', provider[1])}]" if provider else None


def requirements_for_error(message: str) -> list[str]:
    return [requirement for sign, requirement in _ERRORS if re.search(sign, message)]


def providers_for(modules: Iterable[str]) -> list[str]:
    """Requirements seldom name them, since Airflow's images bring many."""
    homes = (home for module in modules if module.startswith("airflow.") for home in _with_new_home(module))
    return sorted(set(filter(None, map(requirement_for, homes))))


def _with_new_home(dotted: str) -> Iterator[str]:
    yield dotted
    entry = entry_at(_FORWARDING, dotted)
    yield from entry[:1] if isinstance(entry, tuple) else ()
