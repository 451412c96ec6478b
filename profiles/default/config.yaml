# Snakemake applies this to every run, beside any --profile. A job that was killed is simply run again.
rerun-incomplete: true
# The default solver starts a program for every choice, which takes longer than many of these jobs.
scheduler: greedy
# The records in the output folder say when settings, inputs or code have changed.
rerun-triggers: [mtime, software-env]
