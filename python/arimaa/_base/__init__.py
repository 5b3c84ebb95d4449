"""Value types, errors and argument checks. Nothing here imports the extension."""
