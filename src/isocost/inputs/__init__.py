"""From what users pass to checked labels, scores and rows."""
