"""The best offsets there are, by branch and bound."""
