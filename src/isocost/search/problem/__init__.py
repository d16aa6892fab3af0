"""What every search starts from."""
