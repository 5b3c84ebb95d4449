"""The Parquet shards of a dataset: their schema and storage, and writing and reading them."""
