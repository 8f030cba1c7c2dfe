"""Whole results as netCDF files; docs/formats.md gives the layout."""
