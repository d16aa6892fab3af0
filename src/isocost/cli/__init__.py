"""The isocost command: one module for each subcommand."""
