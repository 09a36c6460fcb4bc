"""The agents, generated from the cells that the lessons tag `export`."""
