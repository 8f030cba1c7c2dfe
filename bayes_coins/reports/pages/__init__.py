"""For each kind of result, the document that reports it."""
