"""A GeoPackage that is changed in place, one transaction a click, so that a kill at any moment leaves it whole.

Replacing the whole file instead would grow slower with every click, and would damage it while QGIS has it open.
"""

import sqlite3
import struct
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import RLock
from typing import Any

import geopandas as gpd
import pandas as pd
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from geoboost.errors import InputError, LockedError, OutputError
from geoboost.geo import atomic

_PATIENCE_S = 3.0  # with another program's lock
_SQL_TYPES = {"b": "BOOLEAN", "i": "INTEGER", "f": "REAL"}
_ENVELOPE_BYTES = (0, 32, 48, 48, 64)
_CAUSES = {
    "SQLITE_FULL": "the disk is full. Make room on it",
    "SQLITE_READONLY": "it is read-only. Allow writing to it and to its folder",
    "SQLITE_CANTOPEN": "it cannot be opened. Allow writing to it and to its folder",
    "SQLITE_CONSTRAINT": "one of its columns does not allow the new value. Remove that rule in a GIS",
    "SQLITE_IOERR": "the disk does not answer. Check that it is connected and has room",
}
_OTHER_CAUSE = "it is damaged, or no GeoPackage. Restore it from a copy"
_FAULTS = (OSError, sqlite3.Error, DataSourceError, DataLayerError)
# GDAL and Python each bring their own SQLite, and within one process neither sees the other's file locks.
_ONE_AT_A_TIME = RLock()


@dataclass(frozen=True, eq=False)
class Edit:
    """New rows. With a `feature_id`, new values for some columns of that row; or, without `rows`, its removal."""

    layer: str
    rows: pd.DataFrame | None = None
    feature_id: int | None = None


@dataclass(frozen=True)
class RowState:
    """One row with all its columns, just as SQLite held it. `values` is None if there was no such row."""

    layer: str
    feature_id: int
    values: dict[str, Any] | None


@dataclass(frozen=True)
class EditableFile:
    """The file and its layers come into being with their first row."""

    path: Path

    def read(self, layer: str) -> gpd.GeoDataFrame | None:
        """The rows that have a place, indexed by feature id and oldest first, or None if there is no such layer."""
        try:
            with _ONE_AT_A_TIME:
                if layer not in self._layers():
                    return None
                rows = pyogrio.read_dataframe(self.path, layer=layer, fid_as_index=True)
        except _FAULTS as error:
            raise InputError(f"{self.path} cannot be read: {_cause(error)}.") from error
        return rows[~(rows.geometry.isna() | rows.geometry.is_empty)].sort_index()

    def apply(self, edits: Sequence[Edit]) -> list[RowState]:
        """Make all of the edits or none. Returns what each row was before, in the order of the edits."""
        if not edits:
            return []
        with self._writing():
            edits = [self._in_layers_crs(edit) for edit in edits]
            with self._transaction({edit.layer for edit in edits}) as database:
                return [state for edit in edits for state in self._apply(database, edit)]

    def restore(self, states: Sequence[RowState]) -> list[RowState]:
        """Undo `apply`. Returns what the rows were before, so that this can be undone in turn."""
        if not states:
            return []
        undone = []
        with self._writing(), self._transaction({state.layer for state in states}) as database:
            for state in reversed(states):
                undone.append(_state_of(database, state.layer, state.feature_id))
                _delete(database, state.layer, state.feature_id)
                if state.values is not None:
                    _insert(database, state.layer, state.values)
        return undone

    def _apply(self, database: sqlite3.Connection, edit: Edit) -> list[RowState]:
        records = [] if edit.rows is None else _records(database, edit.layer, edit.rows)
        if edit.feature_id is None:
            return [RowState(edit.layer, _insert(database, edit.layer, values), None) for values in records]
        before = _state_of(database, edit.layer, edit.feature_id)
        if edit.rows is None:
            _delete(database, edit.layer, edit.feature_id)
        elif before.values is None:
            raise OutputError(f"Another program has removed this mark from {self.path}. Reload the page.")
        else:
            settings = ", ".join(f"{_quoted(column)} = ?" for column in records[0])
            statement = f"UPDATE {_quoted(edit.layer)} SET {settings} WHERE rowid = ?"
            database.execute(statement, [*records[0].values(), int(edit.feature_id)])
        return [before]

    def _in_layers_crs(self, edit: Edit) -> Edit:
        """Makes the layer if it is new. GDAL must be done with the file before a transaction begins."""
        if not isinstance(edit.rows, gpd.GeoDataFrame):
            return edit
        if edit.layer not in (layers := self._layers()):
            self._create(edit.layer, edit.rows, is_first=not layers)
        crs = pyogrio.read_info(self.path, layer=edit.layer)["crs"]
        return Edit(edit.layer, edit.rows.to_crs(crs) if crs else edit.rows, edit.feature_id)

    def _create(self, layer: str, like: gpd.GeoDataFrame, is_first: bool) -> None:
        """A new file appears only when it is complete."""
        options = {"geometry_type": like.geom_type.iloc[0], "dataset_options": {"VERSION": "1.2"}}
        if is_first:
            with atomic(self.path) as temporary:
                pyogrio.write_dataframe(like.iloc[:0], temporary, layer, "GPKG", **options)
            return
        with self._transaction(()):  # so that a lock or a read-only file is named as such
            pass
        # Without `append`, a file that happens to be locked would be replaced.
        pyogrio.write_dataframe(like.iloc[:0], self.path, layer, "GPKG", append=True, **options)

    def _layers(self) -> list[str]:
        """Opening the file for writing also undoes a change that was cut short, which a reader cannot do."""
        if not self.path.exists():
            return []
        with self._database() as database:
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                return []
            return [name for (name,) in database.execute("SELECT table_name FROM gpkg_contents")]

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            connection = sqlite3.connect(_address(self.path), timeout=_PATIENCE_S, isolation_level=None, uri=True)
            with closing(connection) as database:
                yield database
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
                raise LockedError(f"Another program is using {self.path}. Save and stop editing it there.") from error
            raise

    @contextmanager
    def _transaction(self, layers: Collection[str]) -> Iterator[sqlite3.Connection]:
        """Closing without the commit undoes everything."""
        with self._database() as database:
            # The triggers that keep a GeoPackage's spatial index call these.
            database.create_function("ST_IsEmpty", 1, lambda blob: _shape_of(blob).is_empty)
            for index, name in enumerate(("ST_MinX", "ST_MinY", "ST_MaxX", "ST_MaxY")):
                database.create_function(name, 1, lambda blob, index=index: _shape_of(blob).bounds[index])
            database.execute("BEGIN IMMEDIATE")
            yield database
            # Without a stored extent, a GIS works it out from the rows.
            unknown = "min_x = NULL, min_y = NULL, max_x = NULL, max_y = NULL"
            database.executemany(f"UPDATE gpkg_contents SET {unknown} WHERE table_name = ?", [[one] for one in layers])
            database.execute("COMMIT")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with _ONE_AT_A_TIME:
                yield
        except _FAULTS as error:
            raise OutputError(f"{self.path} cannot be written: {_cause(error)}.") from error


def column_edits(layer: str, values: pd.DataFrame) -> list[Edit]:
    """They set these columns of the features that the index names."""
    return [Edit(layer, values.iloc[[row]], feature_id) for row, feature_id in enumerate(values.index)]


def _address(path: Path) -> str:
    """SQLite takes no host name, so that of a network path on Windows becomes part of the path."""
    address = path.absolute().as_uri()
    return f"{address if address.startswith('file:///') else address.replace('//', '////', 1)}?mode=rw"


def _cause(error: Exception) -> str:
    """In our words, since those of SQLite and GDAL quote SQL."""
    if isinstance(error, OSError):
        return f"{error.strerror}. Check the file, and that the disk has room"
    name = getattr(error, "sqlite_errorname", "")
    return next((cause for start, cause in _CAUSES.items() if name.startswith(start)), _OTHER_CAUSE)


def _records(database: sqlite3.Connection, layer: str, rows: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows as SQLite takes them. The layer gets any column that it lacks."""
    is_placed = isinstance(rows, gpd.GeoDataFrame)
    table = pd.DataFrame(rows.drop(columns=rows.geometry.name)) if is_placed else rows
    present = {name.lower() for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [layer])}
    for column in (column for column in table.columns if column.lower() not in present):
        kind = _SQL_TYPES.get(table[column].dtype.kind, "TEXT")
        database.execute(f"ALTER TABLE {_quoted(layer)} ADD COLUMN {_quoted(column)} {kind}")
    table = table.astype(object).where(table.notna(), None)
    if is_placed:
        column, srs_id = database.execute(
            "SELECT column_name, srs_id FROM gpkg_geometry_columns WHERE table_name = ?", [layer]
        ).fetchone()
        header = struct.pack("<2sBBi", b"GP", 0, 1, srs_id)
        table[column] = [header + wkb for wkb in rows.geometry.to_wkb(flavor="iso")]
    return table.to_dict("records")


def _state_of(database: sqlite3.Connection, layer: str, feature_id: int) -> RowState:
    cursor = database.execute(f"SELECT * FROM {_quoted(layer)} WHERE rowid = ?", [int(feature_id)])
    columns = [column[0] for column in cursor.description]
    row = cursor.fetchone()
    return RowState(layer, feature_id, row and dict(zip(columns, row, strict=True)))


def _insert(database: sqlite3.Connection, layer: str, values: dict[str, Any]) -> int:
    columns = ", ".join(map(_quoted, values))
    statement = f"INSERT INTO {_quoted(layer)} ({columns}) VALUES ({', '.join('?' * len(values))})"
    return database.execute(statement, list(values.values())).lastrowid or 0


def _delete(database: sqlite3.Connection, layer: str, feature_id: int) -> None:
    database.execute(f"DELETE FROM {_quoted(layer)} WHERE rowid = ?", [int(feature_id)])


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def _shape_of(blob: bytes | None) -> shapely.Geometry:
    return shapely.Point() if blob is None else shapely.from_wkb(blob[8 + _ENVELOPE_BYTES[blob[3] >> 1 & 7] :])
