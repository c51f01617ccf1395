"""The one sampler: for any law of the coefficients, any hyperparameter and any likelihood."""
