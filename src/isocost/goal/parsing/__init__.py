"""Reading the text of cost formulas, measures and requirements."""
