"""Scores, predictions and their pictures."""
