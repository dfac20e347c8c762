"""Ratings, ids and scales, and reading them from files and frames."""
