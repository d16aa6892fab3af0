"""What a study's results show."""
