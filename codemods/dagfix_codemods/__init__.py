"""The codemods."""
