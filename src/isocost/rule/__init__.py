"""The decision rule: its stages, its saved form and its exports."""
