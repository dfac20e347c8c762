"""Mathematics on arrays, usable alone."""
