"""What all searches share, from their options to their fingerprints, and `search` itself."""
