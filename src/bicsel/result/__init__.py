"""The immutable result, and what is made from it: predictions, text, tables and files."""
