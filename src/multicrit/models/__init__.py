"""The shared model, the named models and the model file."""
