from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator  # noqa: F401
from airflow.providers.ftp.hooks.ftp import FTPHook  # noqa: F401
