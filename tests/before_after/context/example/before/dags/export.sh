export --from {{ execution_date.date() }} --to {{ next_ds }}
