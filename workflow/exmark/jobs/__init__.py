"""What joins the package to a workflow engine: planning jobs, running them, and clearing stale results."""
