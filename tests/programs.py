import os
from pathlib import Path

HAS_QGIS = os.name == "posix" and Path("/usr/lib/python3/dist-packages/qgis").exists()  # Wine sees that folder too
