"""What those results show."""
