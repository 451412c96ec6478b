# For the rule that classifies microbes. Used only with `--sdm conda`.
channels: [conda-forge, bioconda, nodefaults]
dependencies:
  - python=3.11
  - kraken2>=2.1.2
  - pip
  - pip:
      - snakemake>=9.27
