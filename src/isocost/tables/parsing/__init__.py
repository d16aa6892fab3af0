"""Names, numbers, dates and layouts as people write them."""
