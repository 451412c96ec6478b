"""One module for each subcommand of `exmark`."""
