"""Simulated wartime air photos with exactly known craters, for the demo, the tests and the benchmarks.

ground = Ground(seed=1)
truth = photograph(ground, Shot(bounds=(0, 0, 400, 400), pixel_m=0.6), "photo.tif")
"""

from geoboost.simulator.camera import Shot, photograph
from geoboost.simulator.ground import Ground
from geoboost.simulator.samples import spoil_labels, write_sample_tiles

__all__ = ["Ground", "Shot", "photograph", "spoil_labels", "write_sample_tiles"]
