"""What is wanted: costs, objectives and requirements."""
