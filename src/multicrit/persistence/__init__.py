"""The model file: its format, and the migrations from earlier ones. It knows parts and arrays, and no model."""
