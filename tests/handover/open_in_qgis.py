"""Open a project as QGIS does, draw it into PICTURE, and print what it holds. Run with the Python that QGIS uses."""

import json
import os
import sys
from pathlib import Path

os.environ["QT_QPA_PLATFORM"] = "offscreen"

from qgis.core import QgsApplication, QgsMapRendererSequentialJob, QgsMapSettings, QgsProject
from qgis.PyQt.QtCore import QSize

SIDE_PX = 900


def draw(layers, extent, project):
    settings = QgsMapSettings()
    settings.setLayers(layers)
    settings.setDestinationCrs(project.crs())
    settings.setOutputSize(QSize(SIDE_PX, SIDE_PX))
    settings.setExtent(extent)
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    labels = sorted(label.labelText for label in job.takeLabelingResults().allLabels())
    return job.renderedImage(), labels


def describe(node, project):
    layer = node.layer()
    image, _ = draw([layer], layer.extent().buffered(20), project)
    return {
        "valid": layer.isValid(),
        "shown": node.isVisible(),
        "group": node.parent().name(),
        "source": layer.source(),
        "crs": layer.crs().authid(),
        "renderer": layer.renderer() and layer.renderer().type(),
        "colours": len({image.pixel(x, y) for x in range(SIDE_PX) for y in range(0, SIDE_PX, 10)}),
    }


def main(path, picture):
    application = QgsApplication([], False, str(picture.with_name("profile")))
    application.initQgis()
    project = QgsProject.instance()
    assert project.read(str(path))
    tree = project.layerTreeRoot()
    image, labels = draw(tree.checkedLayers(), tree.layerOrder()[0].extent().buffered(100), project)
    image.save(str(picture))
    layers = {node.name(): describe(node, project) for node in tree.findLayers()}
    print(json.dumps({"crs": project.crs().authid(), "labels": labels, "layers": layers}), flush=True)
    os._exit(0)  # QGIS may crash while Python tears it down


main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute())
