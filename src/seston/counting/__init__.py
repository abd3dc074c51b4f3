"""From labelled objects to counts and concentrations."""
