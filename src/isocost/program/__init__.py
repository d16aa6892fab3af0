"""An expression language, and its emitters. It knows no rule."""
