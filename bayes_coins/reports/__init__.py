"""Results in words, tables and figures. Nothing here computes a statistic.

`pages` turns each kind of result into one document, and `formats` renders any document.
"""
