"""Workbooks for the tests."""

import zipfile

import pyogrio


def write_workbook(path, **sheets):
    for name, table in sheets.items():
        pyogrio.write_dataframe(table, path, layer=name, append=path.exists())
    return path


def counting_from_1904(path):
    """The same numbers, which now mean days that are four years and a day later."""
    with zipfile.ZipFile(path) as package:
        parts = {name: package.read(name) for name in package.namelist()}
    with zipfile.ZipFile(path, "w") as package:
        for name, content in parts.items():
            package.writestr(name, content.replace(b"<sheets>", b'<workbookPr date1904="1"/><sheets>'))
    return path
