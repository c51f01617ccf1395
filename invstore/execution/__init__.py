"""Missing cells → blocks → Dask → commits."""
