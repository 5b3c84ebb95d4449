"""Pictures and notebook displays. Imported only when something is drawn."""
