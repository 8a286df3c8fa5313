"""Changes, the passes that apply them, and the writing of files."""
