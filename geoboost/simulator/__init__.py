"""Simulated wartime air photos with exactly known craters, for the demo, the tests and the benchmarks.

landscape = Landscape(seed=1)
truth = photograph(landscape, Shot(bounds=(0, 0, 400, 400), pixel_m=0.6), "photo.tif")
"""

from geoboost.simulator.camera import Shot, photograph
from geoboost.simulator.landscape import Landscape
from geoboost.simulator.samples import spoil_labels, write_sample_tiles

__all__ = ["Landscape", "Shot", "photograph", "spoil_labels", "write_sample_tiles"]
