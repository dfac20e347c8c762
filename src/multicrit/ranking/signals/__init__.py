"""The named blocks of evidence that a user will pick an item. Some of them also retrieve candidates."""
