"""Read-only questions about the project's code, answered on `ast`."""
