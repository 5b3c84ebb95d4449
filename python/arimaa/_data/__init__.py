"""Datasets: their schema, their storage, writing and reading."""
