# Snakemake applies this to every run, beside any --profile. A job that was killed is simply run again.
rerun-incomplete: true
