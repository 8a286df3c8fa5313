"""Works out, from the source of each Airflow release, where its names and arguments went."""
