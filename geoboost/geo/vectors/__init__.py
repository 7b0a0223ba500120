"""Reading what users drew or listed: vector files, tables, labels, areas and craters."""
