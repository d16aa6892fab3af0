"""Assessing and checking a rule for many labels."""
