"""The HTTP API, the store of the ratings that it takes, and the web page."""
