"""Documents, their text and HTML renderers, and plots. It takes plain data."""
