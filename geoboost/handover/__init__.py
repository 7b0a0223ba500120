"""What goes to a client or an agency beside the map: the analyst's words, points to stake out, a QGIS project."""
