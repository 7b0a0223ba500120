"""Photos: finding the files, decoding them, their place on the ground, and the view that the detector gets."""
