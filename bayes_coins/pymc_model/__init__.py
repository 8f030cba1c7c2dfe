"""The model in PyMC: its priors, its density, and the two ways of putting them together."""
