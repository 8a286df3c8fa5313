"""What Airflow's classes are: template fields, defaults, sensors and moved modules, by version."""

from dagfix.catalog.facts import Version
from dagfix.catalog.lookup import Catalog
from dagfix.catalog.profile import ClassProfile, profile_of

__all__ = ["Catalog", "ClassProfile", "Version", "profile_of"]
