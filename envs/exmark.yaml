# The libraries of every rule that needs no outside program. Used only with `--sdm conda`.
channels: [conda-forge, nodefaults]
dependencies:
  - python>=3.11
  - pip
  - pip:
      - snakemake>=9.27
