"""Turns the first load of a project into the `Costs` that its codemods get."""
