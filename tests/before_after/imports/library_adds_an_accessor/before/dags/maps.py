import rioxarray
import xarray
from airflow.decorators import dag, task


@task
def load():
    return rioxarray.open_rasterio("a.tif").shape


@task
def project():
    return xarray.open_dataset("a.nc").rio.crs


@dag(schedule=None)
def maps():
    load() >> project()


maps()
