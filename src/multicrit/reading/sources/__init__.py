"""From a file or a frame to a `Sheet`: named columns of cells, each of which knows its line."""
