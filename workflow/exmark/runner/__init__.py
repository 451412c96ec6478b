"""Planning and running jobs, the output folder, and the `exmark` command."""
