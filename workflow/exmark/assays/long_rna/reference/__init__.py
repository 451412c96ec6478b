"""The genome, its genes and its possible circles, prepared once for every cohort."""
