"""What `fit`, `predict` and `plaintree.fit` do with Dask input. `learn.cluster` does the work."""
