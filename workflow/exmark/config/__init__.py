"""The whole of config.yaml, assembled from the settings of each stage."""
