# The example: 20 patients and 20 healthy donors, simulated into example/ when it first runs.
# For your own cohort, `exmark init DIR` drafts a config like this one. docs/config.md lists every key.
# Paths are read from the working directory; FASTQ paths in the sheet are read from the sheet's folder.

# A row per FASTQ file, with the columns sample, group and fastq. Add batch if the samples were handled in
# several runs, and subject if one person gave several samples: without them the AUC can be too high.
samples: config/samples.tsv

# Start from reads, with a folder holding one FASTA file per RNA class ...
reference: example/reference
# ... or from a matrix of raw counts, features by samples, in place of `reference`.
# counts: counts.tsv

output: results
seed: 0

# Each comparison gets a folder of its own. Name several groups on one side to pool them.
contrasts:
  cancer: {case: [cancer], control: [healthy]}

qc:
  warn_depth: 5000 # The example's libraries are tiny. For real ones, delete this to warn under 100,000 reads.

# The rest are the defaults. Settle them before you look at the AUC: the best of several runs is an overestimate.

# tmm suits most cohorts, as a few very abundant RNAs cannot sway it. Use reference for spike-ins or known stable
# RNAs, none for values that are already normalised, or auto to choose inside each training fold.
# results/normalization/comparison.tsv shows how each choice behaves on your samples.
normalization: tmm

# combat corrects the sheet's batch column and does nothing without one. Use ruvs or ruvg for unwanted
# variation that no column records.
batch_removal: combat

selection:
  size: 10 # The most markers you could assay; the list is shorter when fewer recur. Or auto.
  resamples: 100 # Fewer is quicker, but makes markers near the cut-off come and go.

evaluation:
  folds: 5 # Use fewer only when a group is too small for five.
  repeats: 3 # More repeats steady the AUC; only more samples narrow its interval.
