# For rules that need no outside program; libraries come from the environment that started the run. Only with `--sdm conda`.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - snakemake>=9.27
