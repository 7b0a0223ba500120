"""From craters to a density, expected duds, zones and figures for sites. Coordinates are true metres."""
