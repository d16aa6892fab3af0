"""The line sweep over offsets, and the searches made of it."""
