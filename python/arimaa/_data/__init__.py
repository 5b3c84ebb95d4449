"""`Dataset` and `Writer`: choosing games, streaming batches, importing and reanalysing."""
