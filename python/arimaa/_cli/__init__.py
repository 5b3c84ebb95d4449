"""The `arimaa` command, with a file for each subcommand or for a few that belong together."""
