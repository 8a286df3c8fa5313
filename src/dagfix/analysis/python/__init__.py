"""What Python's own rules say: scopes, names and imports."""
