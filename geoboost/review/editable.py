"""A GeoPackage layer that is changed in place, one transaction a click, so that a kill at any moment leaves it whole.

Replacing the whole file instead would grow slower with every click, and would damage it while QGIS has it open.
"""

import sqlite3
import struct
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import RLock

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
# GDAL and Python each bring their own SQLite, and within one process neither sees the other's file locks.
_ONE_AT_A_TIME = RLock()


@dataclass(frozen=True)
class EditableLayer:
    """The layer `name` of the file `path`. Both come into being with the first row."""

    path: Path
    name: str

    def read(self) -> gpd.GeoDataFrame | None:
        """The rows that have a place, indexed by feature id and oldest first, or None if there is no such layer."""
        try:
            with _ONE_AT_A_TIME:
                if self.name not in self._layers():
                    return None
                rows = pyogrio.read_dataframe(self.path, layer=self.name, fid_as_index=True)
        except (sqlite3.Error, DataSourceError, DataLayerError) as error:
            raise InputError(f"{self.path} cannot be read: {error}. Restore it from a copy.") from error
        return rows[~(rows.geometry.isna() | rows.geometry.is_empty)].sort_index()

    def add(self, rows: gpd.GeoDataFrame, replacing: Collection[int] = ()) -> int:
        """Store `rows` and remove the features `replacing`, all or nothing. Returns the feature id of the last row."""
        with self._writing():
            if self.name not in (layers := self._layers()):
                self._create(rows, is_first=not layers)
            stored = pyogrio.read_info(self.path, layer=self.name)
            table = pd.DataFrame(rows.drop(columns=rows.geometry.name))
            with self._transaction(table) as database:
                (srs_id,) = database.execute(
                    "SELECT srs_id FROM gpkg_geometry_columns WHERE table_name = ?", [self.name]
                ).fetchone()
                header = struct.pack("<2sBBi", b"GP", 0, 1, srs_id)
                shapes = [header + wkb for wkb in rows.geometry.to_crs(stored["crs"]).to_wkb()]
                table = table.assign(**{stored["geometry_name"]: shapes})
                columns = ", ".join(map(_quoted, table.columns))
                statement = (
                    f"INSERT INTO {_quoted(self.name)} ({columns}) VALUES ({', '.join('?' * len(table.columns))})"
                )
                database.executemany(statement, _values(table))
                self._delete(database, replacing)
                return database.execute(f"SELECT max(rowid) FROM {_quoted(self.name)}").fetchone()[0]

    def remove(self, feature_id: int) -> None:
        with self._writing(), self._transaction(pd.DataFrame()) as database:
            self._delete(database, [feature_id])

    def update(self, values: pd.DataFrame) -> None:
        """Set these columns of the features that the index names."""
        if len(values):
            settings = ", ".join(f"{_quoted(column)} = ?" for column in values.columns)
            with self._writing(), self._transaction(values) as database:
                statement = f"UPDATE {_quoted(self.name)} SET {settings} WHERE rowid = ?"
                database.executemany(statement, _values(values.assign(rowid=values.index)))

    def _delete(self, database: sqlite3.Connection, feature_ids: Collection[int]) -> None:
        database.executemany(f"DELETE FROM {_quoted(self.name)} WHERE rowid = ?", [[int(one)] for one in feature_ids])

    def _create(self, like: gpd.GeoDataFrame, is_first: bool) -> None:
        """A new file appears only when it is complete."""
        options = {"geometry_type": like.geom_type.iloc[0], "dataset_options": {"VERSION": "1.2"}}
        if is_first:
            with atomic(self.path) as temporary:
                pyogrio.write_dataframe(like.iloc[:0], temporary, self.name, "GPKG", **options)
        else:  # without `append`, a file that happens to be locked would be replaced
            pyogrio.write_dataframe(like.iloc[:0], self.path, self.name, "GPKG", append=True, **options)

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
        address = f"{self.path.absolute().as_uri()}?mode=rw"
        try:
            with closing(sqlite3.connect(address, _PATIENCE_S, isolation_level=None, uri=True)) as database:
                yield database
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
                raise LockedError(f"Another program is using {self.path}. Save and stop editing it there.") from error
            raise

    @contextmanager
    def _transaction(self, table: pd.DataFrame) -> Iterator[sqlite3.Connection]:
        """In it, the layer has the table's columns. Closing without the commit undoes everything."""
        with self._database() as database:
            # The triggers that keep a GeoPackage's spatial index call these.
            database.create_function("ST_IsEmpty", 1, lambda blob: _shape_of(blob).is_empty)
            for index, name in enumerate(("ST_MinX", "ST_MinY", "ST_MaxX", "ST_MaxY")):
                database.create_function(name, 1, lambda blob, index=index: _shape_of(blob).bounds[index])
            database.execute("BEGIN IMMEDIATE")
            present = {
                name.lower() for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [self.name])
            }
            for column in (column for column in table.columns if column.lower() not in present):
                kind = _SQL_TYPES.get(table[column].dtype.kind, "TEXT")
                database.execute(f"ALTER TABLE {_quoted(self.name)} ADD COLUMN {_quoted(column)} {kind}")
            yield database
            # Without a stored extent, a GIS works it out from the rows.
            unknown = "min_x = NULL, min_y = NULL, max_x = NULL, max_y = NULL"
            database.execute(f"UPDATE gpkg_contents SET {unknown} WHERE table_name = ?", [self.name])
            database.execute("COMMIT")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with _ONE_AT_A_TIME:
                yield
        except (OSError, sqlite3.Error, DataSourceError, DataLayerError) as error:
            raise OutputError(
                f"{self.path} cannot be written: {error}. Check the file, and that the disk has room."
            ) from error


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def _values(table: pd.DataFrame) -> list[list]:
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


def _shape_of(blob: bytes | None) -> shapely.Geometry:
    return shapely.Point() if blob is None else shapely.from_wkb(blob[8 + _ENVELOPE_BYTES[blob[3] >> 1 & 7] :])
