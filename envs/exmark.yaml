# For rules that need no outside program. Used only with `--sdm conda`.
# It holds no Python, so their jobs run on the Python that started the run, whichever that is.
channels: [conda-forge]
dependencies:
  - tzdata
