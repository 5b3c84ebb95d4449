"""`Network` with its fitting, and the validation of any evaluator."""
