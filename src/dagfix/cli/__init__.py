"""The click commands and the prompt."""
