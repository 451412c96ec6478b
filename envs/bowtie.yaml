# For the rules that map to a genome. Used only with `--sdm conda`.
channels: [conda-forge, bioconda, nodefaults]
dependencies:
  - python=3.11 # Must be the version that exmark is installed on.
  - bowtie>=1.3
