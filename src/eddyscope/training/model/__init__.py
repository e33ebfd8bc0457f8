"""A trained operator in physical units, and how it is stored."""
