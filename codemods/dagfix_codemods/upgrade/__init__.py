"""The codemods that only `dagfix upgrade` runs, and what they share."""
