"""Many files in one call: finding inputs, planning outputs and running the jobs."""
