"""How far an estimate can be trusted: intervals, and other models to set beside it."""
