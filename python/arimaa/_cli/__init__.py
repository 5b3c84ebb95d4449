"""The `arimaa` command, a file for each subcommand."""
