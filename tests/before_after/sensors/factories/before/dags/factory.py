import airflow
import jinja2

HOUSE = {"default_args": {"retries": 1}, "template_undefined": jinja2.StrictUndefined}


def combine(house, own):
    return {**house, **own} if isinstance(own, dict) else own


def house_dag(name, **options):
    for key, value in HOUSE.items():
        options[key] = combine(value, options[key]) if key in options else value
    return airflow.DAG(name, **options)
