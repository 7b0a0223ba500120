import ast
from pathlib import Path

import geoboost

PACKAGE = Path(geoboost.__file__).parent
BASE = {"errors", "progress", "threads", "compiled", "learners", "__version__"}
MAY_IMPORT = {
    "boosting": set(),
    "features": set(),
    "geo": set(),
    "simulator": {"geo"},
    "detection": {"boosting", "features", "geo"},
    "training": {"boosting", "features", "geo", "detection"},
    "risk": {"geo"},
    "survey": {"geo", "detection"},
    "report": {"geo", "risk"},
    "review": {"geo"},
}


def imported_rooms(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = [(prefix + alias.name).split(".") for alias in node.names]
            yield from (name[1] for name in names if name[0] == "geoboost" and len(name) > 1)


def test_imports_run_one_way():
    strays = {
        (str(path.relative_to(PACKAGE)), other)
        for room, allowed in MAY_IMPORT.items()
        for path in (PACKAGE / room).rglob("*.py")
        for other in imported_rooms(path)
        if other not in {room, *allowed, *BASE}
    }
    assert not strays
