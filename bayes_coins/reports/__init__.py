"""Results in words, tables and figures. Nothing here computes a statistic.

`pages` turns each kind of result into a `document.Document`, and `formats` renders any document.
`figures` draws the pictures in it, and `output` is the way in for the rest of the package.
`parameters` and `names` hold what pages and figures share.
"""
