from airflow import DAG
from airflow.providers.ftp.hooks.ftp import FTPHook

from lib import web

DAG("a_web", schedule=None, params={"modules": str([web, FTPHook])})
