"""Learning a cut for each of many labels."""
