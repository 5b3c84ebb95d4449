"""`Game` with its annotations, and reading, logging and exporting games."""
