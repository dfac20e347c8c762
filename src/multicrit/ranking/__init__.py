"""From a user to a list: items are retrieved, scored, and then reranked."""
