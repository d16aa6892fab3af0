"""Reading and writing tables, and exporting rules."""
