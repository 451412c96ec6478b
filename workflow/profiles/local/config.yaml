# One machine: snakemake --profile workflow/profiles/local
cores: all
# Finish the other samples when one fails.
keep-going: true
# To cap memory as well, in megabytes:
# resources:
#   mem_mb: 16000
