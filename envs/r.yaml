# R with edgeR, DESeq2, limma and sva, for `differential` and `export: combat_seq`. Used only with `--sdm conda`.
channels: [conda-forge, bioconda, nodefaults]
dependencies:
  - python=3.11 # Must be the version that exmark is installed on.
  - r-base>=4.4
  - rpy2>=3.6
  - bioconductor-deseq2
  - bioconductor-edger
  - bioconductor-limma
  - bioconductor-sva
