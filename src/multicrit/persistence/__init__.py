"""The model file: its format, and the migrations from earlier ones."""
