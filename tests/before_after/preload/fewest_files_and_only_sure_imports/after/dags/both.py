import airflow.providers.common.sql.operators.sql  # noqa: F401 (the DAG processor then imports it only once)
import airflow.providers.http.operators.http  # noqa: F401 (the DAG processor then imports it only once)
from airflow import DAG

from lib import sql, web

DAG("both", schedule=None, params={"modules": str([sql, web])})
