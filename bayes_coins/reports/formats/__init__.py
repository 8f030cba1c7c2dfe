"""A document in the terminal, in Markdown and in HTML. Each makes all text safe for itself."""
