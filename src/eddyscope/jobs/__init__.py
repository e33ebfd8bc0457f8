"""Work in processes of its own, and on Dask. Nothing here is public."""
