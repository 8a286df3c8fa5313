"""Which libraries are slow to import. Those that Airflow loads by itself, such as SQLAlchemy, cost nothing."""

import re
import sys
from collections.abc import Collection
from fnmatch import fnmatchcase


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


HEAVY_PACKAGES = words("""
    pandas numpy scipy sklearn statsmodels xgboost lightgbm catboost prophet numba sympy networkx
    torch torchvision tensorflow keras jax transformers sentence_transformers datasets huggingface_hub mlflow wandb
    matplotlib seaborn plotly bokeh altair folium PIL cv2 skimage
    geopandas shapely fiona rasterio pyproj osgeo arcgis geoalchemy2 cartopy pystac astropy netCDF4 h5py zarr
    xarray dask ray polars pyarrow fastparquet duckdb pyspark deltalake pyiceberg pandas_gbq pandera intake
    boto3 botocore aiobotocore awswrangler s3fs s3path sagemaker smart_open minio
    gcsfs google.cloud google.ads google.analytics google.api_core google.auth google.oauth2 google.generativeai
    googleapiclient apiclient oauth2client vertexai apache_beam gspread pygsheets firebase_admin
    azure msal office365 snowflake databricks kubernetes docker
    openpyxl xlsxwriter docx pptx reportlab weasyprint pdfplumber pypdf PyPDF2 fitz bs4 rdflib
    nltk spacy gensim langchain langchain_core langchain_community langchain_openai llama_index openai anthropic
    web3 selenium playwright scrapy elasticsearch opensearchpy pymongo cassandra neo4j paramiko pysftp
    great_expectations papermill nbconvert IPython faker stripe twilio github simple_salesforce facebook_business
    airflow_client aiohttp frictionless telegram fabric
""")

LOADED_BY_AIRFLOW = words("airflow sqlalchemy jinja2 pendulum pydantic dateutil yaml")

# These bring a heavy package with them.
_HEAVY_PROVIDERS = words("""
    google amazon microsoft cncf snowflake databricks docker ssh sftp mongo elasticsearch opensearch apache papermill
    salesforce facebook github neo4j openai
""")

# Their `__init__` imports no submodule: `import botocore` gives `botocore.exceptions` only if other code loaded it.
BARE_PACKAGES = words("botocore googleapiclient apiclient oauth2client PIL osgeo selenium google azure snowflake")

# Each child of these is a distribution of its own, and costs by itself.
_NAMESPACES = words("google.cloud azure azure.storage azure.mgmt azure.keyvault snowflake databricks")

# Importing these modules registers or patches nothing that other code could be relying on.
_WITHOUT_EFFECT = words("""
    pandas numpy scipy boto3 botocore polars pyarrow duckdb openpyxl xlsxwriter bs4 paramiko pysftp pymongo minio
    kubernetes docker googleapiclient gspread shapely networkx statsmodels xgboost lightgbm nltk openai selenium
    requests elasticsearch google.api_core google.auth google.oauth2 google.cloud azure sklearn matplotlib geopandas
""")
_BRINGS = {
    "pandas": "numpy",
    "scipy": "numpy",
    "shapely": "numpy",
    "matplotlib": "numpy",
    "sklearn": "numpy scipy",
    "geopandas": "numpy pandas shapely",
    "xarray": "numpy pandas",
    "seaborn": "numpy pandas matplotlib",
    "boto3": "botocore",
    "awswrangler": "boto3 botocore numpy pandas pyarrow",
    "pysftp": "paramiko",
    "airflow.providers.amazon.aws.[hos]*": "boto3 botocore",
    "airflow.providers.cncf.kubernetes.[hos]*": "kubernetes",
    "airflow.providers.docker.[ho]*": "docker",
    "airflow.providers.google.cloud.[hos]*": "google.auth google.oauth2 google.api_core googleapiclient",
    "airflow.providers.google.cloud.*.gcs": "google.cloud.storage",
    "airflow.providers.google.cloud.*.bigquery": "google.cloud.bigquery",
    "airflow.providers.mongo.[hs]*": "pymongo",
    "airflow.providers.sftp.[hos]*": "paramiko",
    "airflow.providers.ssh.hooks": "paramiko",
    "airflow.providers.snowflake.hooks": "snowflake.connector",
}
# An accessor, a method or a type that other code uses without ever naming the library.
_ADDS = {
    "rioxarray": r"\.rio\b",
    "hvplot": r"\.hvplot\b",
    "swifter": r"\.swifter\b",
    "pandas_ta": r"\.ta\.",
    "cf_xarray": r"\.cf\b",
    "pint_pandas": r"\.pint\b|pint\[",
    "metpy": r"\.metpy\b",
    "janitor": r"\.(clean_names|remove_empty|coalesce|filter_on|pivot_longer)\(",
    "ydata_profiling": r"\.profile_report\(",
    "pandas_profiling": r"\.profile_report\(",
    "arcgis": r"\.spatial\b",
    "db_dtypes": r"[\"']db(date|time|json)[\"']",
    "geoalchemy2": r"\.reflect\(|autoload|\.get_columns\(",
    "pgvector": r"\.reflect\(|autoload|\.get_columns\(",
    "mpl_toolkits": r"projection=",
}
# Importing these may start a thread pool or a runtime, which a forked child inherits without its threads.
_START_THREADS = words("""
    grpc google.cloud google.api_core google.ads google.analytics google.generativeai vertexai firebase_admin
    apache_beam tensorflow keras jax torch torchvision transformers sentence_transformers ray polars duckdb
    deltalake pyspark cv2 numba xgboost lightgbm catboost mlflow wandb playwright
""")
_STANDARD_WITH_EFFECT = words("readline rlcompleter site encodings distutils this antigravity")
_SWITCHES = words("experimental enable_iterative_imputer enable_halving_search_cv enable_hist_gradient_boosting")


def prefixes(dotted: str) -> list[str]:
    parts = dotted.split(".")
    return [".".join(parts[: length + 1]) for length in range(len(parts))]


def heavy_library(dotted: str, extra: Collection[str] = ()) -> str | None:
    """The library that an import of `dotted` loads, if it is a heavy one."""
    names = prefixes(dotted)
    for position, prefix in enumerate(names):
        if (prefix in HEAVY_PACKAGES or prefix in extra) and prefix not in LOADED_BY_AIRFLOW:
            return next((name for name in names[position:] if name not in _NAMESPACES), dotted)
    return None


def is_namespace(dotted: str) -> bool:
    return dotted == "google" or dotted in _NAMESPACES


def brought_along(dotted: str) -> list[str]:
    """The heavy libraries that an import surely loads besides its own."""
    return [
        library
        for pattern, libraries in _BRINGS.items()
        if fnmatchcase(dotted + ".", pattern + ".*")
        for library in libraries.split()
    ]


def added_on_import(dotted: str) -> re.Pattern[str] | None:
    """How code spells what a library adds to another one when it is imported."""
    return next((re.compile(_ADDS[name]) for name in prefixes(dotted) if name in _ADDS), None)


def survives_a_fork(library: str) -> bool:
    return _START_THREADS.isdisjoint(prefixes(library))


def is_provider(dotted: str) -> bool:
    """A provider's module, but none of those that Airflow's core loads or that import nothing of note."""
    light = ("airflow.providers.standard.", "airflow.providers.common.compat.")
    return dotted.startswith(("airflow.providers.", "airflow.contrib.")) and not dotted.startswith(light)


def can_be_preloaded(dotted: str) -> bool:
    """A module of `airflow.contrib` loads its provider only when a name is taken from it."""
    return is_provider(dotted) and not dotted.startswith("airflow.contrib.")


def is_heavy_provider(dotted: str) -> bool:
    return is_provider(dotted) and dotted.removeprefix("airflow.providers.").partition(".")[0] in _HEAVY_PROVIDERS


def imports_without_effect(dotted: str) -> bool:
    is_pythons = dotted.partition(".")[0] in sys.stdlib_module_names - _STANDARD_WITH_EFFECT
    is_listed = is_pythons or is_provider(dotted) or not _WITHOUT_EFFECT.isdisjoint(prefixes(dotted))
    return is_listed and _SWITCHES.isdisjoint(dotted.split("."))
