import ast
from graphlib import TopologicalSorter
from pathlib import Path

import geoboost

PACKAGE = Path(geoboost.__file__).parent
BASE = {"errors", "progress", "threads", "compiled", "learners", "wording", "version"}
MAY_IMPORT = {
    "boosting": set(),
    "features": set(),
    "geo": set(),
    "simulator": {"geo"},
    "cover": {"boosting", "features", "geo"},
    "detection": {"boosting", "features", "geo", "cover"},
    "labels": {"features", "geo", "detection"},
    "training": {"boosting", "features", "geo", "detection", "labels", "simulator", "cover"},
    "risk": {"geo"},
    "registration": {"geo"},
    "survey": {"geo", "cover", "detection", "registration"},
    "handover": {"geo", "risk"},
    "report": {"geo", "risk", "handover"},
    "review": {"geo"},
    "findings": {"geo", "review"},
    "workbench": {"geo", "review", "cover", "risk"},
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


def module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


def test_no_modules_import_each_other_in_a_circle():
    """Lazy imports count too."""
    paths = {module_name(path): path for path in PACKAGE.rglob("*.py")}
    imports = {}
    for module, path in paths.items():
        nodes = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom)]
        named = [(f"{node.module}.{alias.name}", node.module) for node in nodes for alias in node.names]
        imports[module] = {inner if inner in paths else outer for inner, outer in named} & set(paths)
    assert len(list(TopologicalSorter(imports).static_order())) == len(paths)
