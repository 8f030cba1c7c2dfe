"""The gibbs engine's inner loop, compiled with numba.

Start at `chain`, which says how one draw is made. Its moves are in `sweep`, `hamiltonian`,
`regrouping` and `moments`. The log posterior density is a sum of stages, which `model` lists for
the parts that a model has; only those are compiled.

Two habits here are for speed alone. Arrays are made once, in `arrays.Scratch`, and written over.
Loops count with `np.uint64`, since a signed index needs a check that rules out vector instructions.
"""
