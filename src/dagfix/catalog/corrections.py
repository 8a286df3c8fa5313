"""Where the reader is too careful about one of Airflow's own classes, and why.

These apply to shipped and installed source alike, never to a project's classes.
"""

from __future__ import annotations

from dataclasses import replace

from dagfix.catalog.facts import UNKNOWN, ClassFacts

# Attributes that poke() writes, and works out again just the same on a new object.
_RECOMPUTED = {
    "AwsGlueCatalogPartitionSensor": {"database_name", "table_name"},
    "ExternalTaskSensor": {"_has_checked_existence"},
    "GlueCatalogPartitionSensor": {"database_name", "table_name"},
    "HivePartitionSensor": {"schema", "table"},
    "MetastorePartitionSensor": {"first_poke", "schema", "sql", "table"},
    "NamedHivePartitionSensor": {"next_index_to_poke"},
    "PythonSensor": {"op_kwargs"},
    "S3KeySensor": {"bucket_key", "bucket_name"},
    "SFTPSensor": {"newer_than", "op_kwargs"},
}


def corrected(facts: ClassFacts) -> ClassFacts:
    if recomputed := _RECOMPUTED.get(facts.name):
        methods = {name: replace(method, writes=method.writes - recomputed) for name, method in facts.methods.items()}
        facts = replace(facts, methods=methods)
    constructor = facts.constructor
    if constructor is None:
        return facts
    init = facts.methods["__init__"]
    match facts.name:
        case "BashOperator":
            # It notes whether the command ends in one of `template_ext`, which callers have to mind anyway.
            return _storing_unchanged(facts, "bash_command")
        case "KubernetesPodOperator" if "_render_nested_template_fields" in facts.methods:
            # A dict becomes a list of V1EnvVar, whose values that method renders.
            return _storing_unchanged(facts, "env_vars")
        case "FileSensor" if "path" in init.uses:
            # Only a sensor that starts in the triggerer works out its path this early.
            constructor = replace(constructor, inspected_with={"filepath": "start_from_trigger"})
            init = replace(init, uses=init.uses - {"path"})
        case "PostgresOperator" if "sql" in constructor.withheld and "runtime_parameters" in constructor.defaults:
            # It rewrites the statement only to put SET commands in front.
            constructor = replace(
                constructor,
                inspected=constructor.inspected - {"sql"},
                withheld=constructor.withheld - {"sql"},
                injected={name: source for name, source in constructor.injected.items() if name != "sql"},
                inspected_with={"sql": "runtime_parameters"},
            )
        case "AwsBaseOperator" | "AwsBaseSensor":
            # AwsHookParams is handed `kwargs`, and takes out only the deprecated `region`.
            constructor = replace(
                constructor, inspected=constructor.inspected - {UNKNOWN}, withheld=constructor.withheld - {UNKNOWN}
            )
    return replace(facts, constructor=constructor, methods={**facts.methods, "__init__": init})


def _storing_unchanged(facts: ClassFacts, keyword: str) -> ClassFacts:
    constructor, init = facts.constructor, facts.methods["__init__"]
    if constructor is None or keyword not in constructor.defaults:
        return facts
    stored = {**constructor.stored, keyword: frozenset({keyword})}
    return replace(
        facts,
        constructor=replace(constructor, stored=stored, inspected=constructor.inspected - {keyword}),
        methods={**facts.methods, "__init__": replace(init, inspects=init.inspects - {keyword})},
    )
