"""Reasons, importance, rules and the scorecard."""
