"""Which libraries are slow to import. Those that Airflow loads by itself, such as SQLAlchemy, cost nothing."""

from collections.abc import Collection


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
_SWITCHES = words("experimental enable_iterative_imputer enable_halving_search_cv enable_hist_gradient_boosting")


def prefixes(dotted: str) -> list[str]:
    parts = dotted.split(".")
    return [".".join(parts[: length + 1]) for length in range(len(parts))]


def heavy_library(dotted: str, extra: Collection[str] = ()) -> str | None:
    """The library that an import of `dotted` loads, if it is a heavy one."""
    names = prefixes(dotted)
    for position, prefix in enumerate(names if names[0] not in LOADED_BY_AIRFLOW else ()):
        if prefix in HEAVY_PACKAGES or prefix in extra:
            return next((name for name in names[position:] if name not in _NAMESPACES), dotted)
    return None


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
    is_listed = is_provider(dotted) or not _WITHOUT_EFFECT.isdisjoint(prefixes(dotted))
    return is_listed and _SWITCHES.isdisjoint(dotted.split("."))
