"""Predictors: from a user and an item to a rating on each criterion."""
