"""The report for a client: one HTML file, and the maps in it."""
