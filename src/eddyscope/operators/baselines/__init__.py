"""The models that the two papers compare themselves with. Defaults are Aletheia's sizes."""
