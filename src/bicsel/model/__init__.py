"""A selected model without its data: the record, its predictions, and its file."""
