from airflow.providers.http.operators.http import HttpOperator  # noqa: F401

try:
    from airflow.providers.slack.hooks.slack import SlackHook  # noqa: F401
except ImportError:
    pass
