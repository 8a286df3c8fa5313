"""What each command does, from files to files, with no terminal in sight."""
