"""`python -m geoboost.simulator FOLDER` draws the sample tiles."""

import argparse

from geoboost.simulator import write_sample_tiles

parser = argparse.ArgumentParser(description="Draw the simulated sample tiles.")
parser.add_argument("folder")
write_sample_tiles(parser.parse_args().folder)
