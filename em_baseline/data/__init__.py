"""The data: rounds, checked once and merged into patterns."""
