"""What is wanted where a row may have several labels."""
