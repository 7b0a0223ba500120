"""Many photos: placing and searching them, resuming, and counting each crater of their overlaps once.

A *detection* is what the detector found on one photo, and a *crater* is a group of detections at one place, which are
then its *sightings*. A *sortie* is the photos of one day.
"""
