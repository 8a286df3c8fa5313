from airflow import DAG

import web

DAG("ping", schedule=None, params={"hook": web.HOOK.__name__})
