"""Aggregators: from criteria to the overall rating."""
