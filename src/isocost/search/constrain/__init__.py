"""Meeting and guaranteeing requirements."""
