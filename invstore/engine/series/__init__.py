"""Series priors on decoupled data, for any law of the coefficients, with no Markov chain."""
