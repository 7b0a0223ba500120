"""Many photos: searching them, resuming, and counting each crater of their overlaps once.

A *detection* is what the detector found on one photo, a *tie* says that two detections are the same thing, and
a *crater* is a group of tied detections, which are then its *sightings*.
"""
