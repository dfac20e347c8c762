"""What is held: ratings with their times, the catalogue, ids, scales and the live table."""
