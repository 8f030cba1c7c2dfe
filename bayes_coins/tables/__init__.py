"""Users' tables, in and out.

`reading` leads through the steps from a table to rounds:

1. `opening` turns a source into a `Sheet`, by way of `text`, `workbook` or `frames`.
2. For that, `header` finds the header, and `roles` gives its columns their parts: a `TableLayout`.
3. `scanning` goes once through the rows, in which `counts` reads and checks the heads and tosses.
4. `rows` decides which rows are rounds, and `names` and `covariates` read their other columns.

`origin` is what a result remembers of the table, and `writing` writes CSV.
"""
