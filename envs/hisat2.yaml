# For the rule that aligns long RNA. Used only with `--sdm conda`.
channels: [conda-forge, bioconda, nodefaults]
dependencies:
  - python=3.11
  - hisat2>=2.2.1
  - pip
  - pip:
      - snakemake>=9.27
