"""A part that moves through the view at a steady speed, as still recordings of its places."""
