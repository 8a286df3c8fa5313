"""The only code that edits import statements."""
