"""Two classes as a diagnostic study: AUC by DeLong's method, predictive values and decision curves."""
