"""The model folder, preprocessing and the engine that runs a model."""
