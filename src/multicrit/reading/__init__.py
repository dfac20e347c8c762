"""One way from a file or a frame to ratings or items: open, name the columns, parse the cells, check."""
