"""Every table of names: what libraries cost, and what their calls do."""
