"""What users run: compare, choose, many groups at once, and simulation studies."""
