"""The named blocks of features that the heads learn from. Each is an array with a row for each pair."""
