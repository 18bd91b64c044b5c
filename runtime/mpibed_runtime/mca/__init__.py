"""The Modular Component Architecture: variables, components, and the steps that a defect may replace."""
