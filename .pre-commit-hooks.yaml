# require_serial: each run reads the whole project, and only one may write to it.
- id: dagfix-check
  name: dagfix check
  description: Fail if an Airflow DAG has a slow pattern that dagfix can fix.
  entry: dagfix check
  language: python
  types: [python]
  require_serial: true
- id: dagfix-apply
  name: dagfix apply
  description: Rewrite the slow patterns in Airflow DAGs, without proof or timing.
  entry: dagfix apply --no-verify --no-measure
  language: python
  types: [python]
  require_serial: true
