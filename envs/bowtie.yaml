# For the rules that map to a genome. Used only with `--sdm conda`.
channels: [conda-forge, bioconda, nodefaults]
dependencies:
  - python=3.11
  - bowtie>=1.3
  - pip
  - pip:
      - snakemake>=9.27
