"""The jobs behind the commands: output files, resuming and parallel execution."""
