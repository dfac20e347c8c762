"""Comparing models on rows that they have not seen: splits, metrics, statistics, tuning and the report."""
