"""The compiled code: the density, mixtures of Student t's, and the moves of the gibbs engine."""
