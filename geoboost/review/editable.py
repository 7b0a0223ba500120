"""A GeoPackage layer that is changed in place, one transaction a click.

Replacing the whole file instead would grow slower with every click, and would damage it while QGIS has it open.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import RLock

import geopandas as gpd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from geoboost.errors import InputError, OutputError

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
                if not self._exists():
                    return None
                rows = pyogrio.read_dataframe(self.path, layer=self.name, fid_as_index=True)
        except (DataSourceError, DataLayerError) as error:
            raise InputError(f"{self.path} cannot be read: {error} Restore it from a copy, or move it away.") from error
        return rows[~(rows.geometry.isna() | rows.geometry.is_empty)]

    def add(self, rows: gpd.GeoDataFrame) -> int:
        """Store `rows`, and return the feature id of the last."""
        with self._writing():
            if self._exists():
                stored = pyogrio.read_info(self.path, layer=self.name)
                rows = rows.to_crs(stored["crs"]).reindex(columns=[*stored["fields"], rows.geometry.name])
            # Without `append`, a file that happens to be locked would be replaced.
            pyogrio.write_dataframe(rows, self.path, self.name, "GPKG", append=True, dataset_options={"VERSION": "1.2"})
            with closing(sqlite3.connect(self.path)) as database:
                return database.execute(f'SELECT max(rowid) FROM "{self.name}"').fetchone()[0]

    def remove(self, feature_id: int) -> None:
        with self._writing(), closing(sqlite3.connect(self.path)) as database, database:
            database.execute(f'DELETE FROM "{self.name}" WHERE rowid = ?', (feature_id,))

    def _exists(self) -> bool:
        return self.path.exists() and self.name in pyogrio.list_layers(self.path)[:, 0]

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with _ONE_AT_A_TIME:
                yield
        except (OSError, sqlite3.Error, DataSourceError, DataLayerError) as error:
            raise OutputError(
                f"{self.path} cannot be written: {error}. Check that the disk has room and that no other program "
                "is editing the file."
            ) from error
