"""The figures. `gallery` lists the public functions, each of which returns a Matplotlib figure.

`style` and `legends` hold what they all share, and `plotted` gathers the parameters to be drawn.
"""
