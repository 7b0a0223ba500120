"""The one record of findings: detections, catalogues, verdicts and edits made in a GIS, joined in `craters.gpkg`."""
