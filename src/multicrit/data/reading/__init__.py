"""From a `Sheet` to ratings: the roles of its columns, their numbers, and the checks."""
