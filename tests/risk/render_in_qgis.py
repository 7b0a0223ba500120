"""Draw each layer of a result folder as QGIS opens it, into FOLDER-qgis/. Run with the Python that QGIS uses."""

import json
import os
import sys
from pathlib import Path

os.environ["QT_QPA_PLATFORM"] = "offscreen"

from qgis.core import QgsApplication, QgsMapRendererSequentialJob, QgsMapSettings, QgsRasterLayer, QgsVectorLayer
from qgis.PyQt.QtCore import QSize

SIDE_PX = 600


def layers_of(folder):
    for path in sorted(folder.glob("*.tif")):
        yield QgsRasterLayer(str(path), path.stem)
    for path in (folder / "craters.gpkg", folder / "zones.gpkg"):
        package = QgsVectorLayer(str(path))
        for description in package.dataProvider().subLayers():
            if (name := description.split("!!::!!")[1]) != "layer_styles":
                yield QgsVectorLayer(f"{path}|layername={name}", name)


def draw(layer, path):
    settings = QgsMapSettings()
    settings.setLayers([layer])
    settings.setDestinationCrs(layer.crs())
    settings.setOutputSize(QSize(SIDE_PX, SIDE_PX))
    settings.setExtent(layer.extent().buffered(20))
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    image = job.renderedImage()
    image.save(str(path))
    colours = {image.pixel(x, y) for x in range(SIDE_PX) for y in range(0, SIDE_PX, 20)}
    return {"renderer": layer.renderer().type(), "colours": len(colours)}


folder = Path(sys.argv[1]).absolute()
pictures = folder.with_name(f"{folder.name}-qgis")
pictures.mkdir(exist_ok=True)
application = QgsApplication([], False, str(pictures / "profile"))
application.initQgis()
print(json.dumps({layer.name(): draw(layer, pictures / f"{layer.name()}.png") for layer in layers_of(folder)}))
