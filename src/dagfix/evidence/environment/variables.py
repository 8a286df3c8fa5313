"""Which environment variables reach the DAG files."""

import re

# The sandbox sets these itself, or they would steer Python, the loader or a cloud client out of it.
_OF_THE_SANDBOX = re.compile(
    r"PATH|HOME|TMPDIR|TEMP|TMP|VIRTUAL_ENV|(?:LD|DYLD)_\w+|PYTHON(?!PATH$)[A-Z]+|AIRFLOW_(?:HOME|CONFIG)|_AIRFLOW_\w+"
    r"|AWS_EC2_METADATA_DISABLED|NO_GCE_CHECK"
)
_CREDENTIALS = re.compile(
    r"AIRFLOW_CONN_\w+|AWS_(?:ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|PROFILE|\w*CREDENTIALS\w*)"
    r"|GOOGLE_APPLICATION_CREDENTIALS|AZURE_CLIENT_SECRET|VAULT_TOKEN|KUBECONFIG"
)
_AIRFLOW_SECTIONS = re.compile(
    r"ADMIN|API\w*|ATLAS|AWS\w*|AZURE\w*|CELERY\w*|CLI|COMMON\w*|CORE|DAG_PROCESSOR|DASK|DATABASE|DEBUG|EDGE|EMAIL"
    r"|ELASTICSEARCH\w*|EXECUTION_API|FAB|GITHUB_ENTERPRISE|GOOGLE|HIVE|IMAP|KERBEROS|KEYCLOAK\w*|\w*KUBERNETES\w*|LDAP"
    r"|LINEAGE|LOGGING|METRICS|OPENLINEAGE|OPENSEARCH\w*|OPERATORS|PROVIDERS\w*|SCHEDULER|SDK|SECRETS|SENSORS|SENTRY"
    r"|SMART_SENSOR|SMTP\w*|STANDARD|TRACES|TRIGGERER|WEBSERVER|WORKERS"
)
# Of Airflow's own options only these pass: they shape a DAG or are read by DAG files, and name no service to log in to.
_HARMLESS_OPTIONS = re.compile(
    r"CORE__(?:DEFAULT_(?:TIMEZONE|TASK_\w+)|MAX_ACTIVE_\w+|MAX_MAP_LENGTH|DAGS_ARE_PAUSED_AT_CREATION|PARALLELISM"
    r"|ALLOWED_DESERIALIZATION_CLASSES\w*|ENABLE_XCOM_PICKLING)|(?:OPERATORS|SENSORS)__\w+"
    r"|SCHEDULER__(?:CATCHUP_BY_DEFAULT|CREATE_\w+_DATA_INTERVALS)|(?:WEBSERVER|API)__(?:BASE_URL|INSTANCE_NAME)"
    r"|EMAIL__DEFAULT_\w+|KUBERNETES(?:_EXECUTOR)?__(?:NAMESPACE|WORKER_CONTAINER_(?:REPOSITORY|TAG))"
)


def may_be_passed_on(name: str, is_given: bool) -> bool:
    """A credential passes only if the user has given it. One for Airflow's own services never does."""
    if option := re.fullmatch(r"AIRFLOW__((.+?)__.+)", name.upper()):
        if _AIRFLOW_SECTIONS.fullmatch(option[2]):
            return _HARMLESS_OPTIONS.fullmatch(option[1]) is not None
        return not name.upper().endswith(("_CMD", "_SECRET"))  # a section of the project's own
    if not re.fullmatch(r"[^=\0]+", name) or _OF_THE_SANDBOX.fullmatch(name):
        return False
    return is_given or not _CREDENTIALS.fullmatch(name)
