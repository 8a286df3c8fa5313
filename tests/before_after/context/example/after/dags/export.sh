export --from {{ logical_date.date() }} --to {{ (logical_date if dag_run.run_type == 'manual' else data_interval_end) | ds }}
