"""One training loop, and what turns its result into a model folder."""
