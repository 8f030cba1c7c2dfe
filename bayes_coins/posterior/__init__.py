"""From an engine's raw draws to a posterior: naming, labels, diagnostics and evidence."""
