"""The model: its settings, its parameters and its density."""
