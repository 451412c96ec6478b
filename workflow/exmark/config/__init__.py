"""The closed schema of config.yaml, with its defaults. Nothing here imports NumPy."""
