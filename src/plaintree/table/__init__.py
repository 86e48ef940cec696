"""Files and frames become typed columns; the schema is what a model remembers of them."""
