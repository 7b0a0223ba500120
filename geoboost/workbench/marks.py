"""Marks, the changes to them and their history. Labelling and reviewing differ only in how they store a mark."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from geoboost.errors import GeoboostError, InputError, LockedError
from geoboost.geo.circles import same_crater
from geoboost.geo.vectors.kinds import CRATER, KINDS
from geoboost.review.editable import Edit, EditableFile, RowState
from geoboost.workbench.pictures import Pictures

AREA = "area"
SWEPT = "swept"
COVER = "cover"
_SAME_CLICK_M = 1.0  # as for the double clicks in a file of labels


class Refusal(GeoboostError):
    """A change that is not made, for a reason that the analyst can see on the page. Later changes go on."""


@dataclass(frozen=True, slots=True)
class Mark:
    id: int
    """Good until the workbench is opened again."""
    kind: str
    """A kind of finding, or of polygon: `AREA`, `SWEPT` or `COVER`."""
    shape: shapely.Geometry
    """On the ground: a point, or a polygon for those kinds."""
    photo: str = ""
    """The photo that it was made on, if any."""
    diameter_m: float = math.nan
    verdict: str | None = None
    cover: str | None = None
    comment: str = ""
    row: tuple[str, int] | None = None
    """Its layer and feature id in the file, if it has a row."""
    origin: Any = None
    """What else the store has to know of it."""

    @property
    def is_point(self) -> bool:
        return self.kind in KINDS


@dataclass(frozen=True)
class Change:
    """One mark before and after. None where it does not exist."""

    before: Mark | None
    after: Mark | None

    @property
    def mark(self) -> Mark:
        mark = self.after or self.before
        assert mark is not None
        return mark


@dataclass(frozen=True)
class Step:
    """One action of the analyst. Restoring `rows` takes it back."""

    photo: str
    changes: list[Change]
    rows: list[RowState] = field(default_factory=list)
    notice: str = ""


class Marks(ABC):
    """All marks of a job, as its file holds them. One thread at a time may use it."""

    kinds: tuple[str, ...]
    """Those that can be added."""
    verdicts: tuple[str, ...]

    def __init__(self, path: Path, pictures: Pictures, marks: Iterable[Mark]) -> None:
        self.file = EditableFile(path)
        self.pictures = pictures
        self.by_id = {mark.id: mark for mark in marks}
        self._next_id = max(self.by_id, default=-1) + 1
        self._first = list(self.by_id.values())
        self._index = shapely.STRtree([mark.shape for mark in self._first])
        self._changed: set[int] = set()
        self._done: list[Step] = []
        self._undone: list[Step] = []
        self._stamp = _stamp_of(path)

    @abstractmethod
    def counts(self) -> dict[str, int]:
        """For the command's last words."""

    @abstractmethod
    def shown_on(self, photo: str, marks: list[Mark]) -> np.ndarray:
        """The marks' shapes where the picture of this photo has them."""

    @abstractmethod
    def from_picture(self, photo: str, shape: shapely.Geometry) -> shapely.Geometry:
        """The shape of a mark that is drawn like this on the picture of the photo."""

    @abstractmethod
    def belongs_on(self, photo: str, mark: Mark) -> bool:
        """Whether this photo shows the mark."""

    @abstractmethod
    def _consequences(self, change: Change) -> list[Change]:
        """What it comes to if the analyst asks for this change. The last mark is the one to select."""

    @abstractmethod
    def _edits(self, change: Change) -> list[Edit]:
        """How to store it. The last edit is that of the mark's own row."""

    def describe(self, mark: Mark) -> dict[str, Any]:
        """For the page, without its place."""
        diameter_m = None if math.isnan(mark.diameter_m) else mark.diameter_m
        words = {name: getattr(mark, name) for name in ("id", "kind", "photo", "verdict", "cover", "comment")}
        return words | {"diameter_m": diameter_m}

    @property
    def history(self) -> dict[str, bool]:
        return {"can_undo": bool(self._done), "can_redo": bool(self._undone)}

    @property
    def is_stale(self) -> bool:
        """Whether another program has changed the file."""
        return _stamp_of(self.file.path) not in (self._stamp, None)

    def near(self, shape: shapely.Geometry, photo: str | None = None) -> list[Mark]:
        """The marks whose bounds meet those of the shape, the oldest first."""
        first = (self._first[row] for row in self._index.query(shape))
        changed = [self.by_id[number] for number in self._changed if number in self.by_id]
        meets = shapely.intersects(shapely.envelope([mark.shape for mark in changed]), shape.envelope)
        marks = [mark for mark in first if mark.id not in self._changed]
        marks += [mark for mark, is_near in zip(changed, meets, strict=True) if is_near]
        return sorted((mark for mark in marks if photo is None or self.belongs_on(photo, mark)), key=lambda m: m.id)

    def add(self, photo: str, *drawn: Mapping[str, Any]) -> Step:
        """Each has a `kind` and a `shape` on the photo's picture. On a mark of its kind, it corrects that mark."""
        changes = []
        notice = ""
        for fields in drawn:
            mark = self._with(Mark(self.new_id(), fields["kind"], fields["shape"], photo), photo, fields)
            duplicate = self._duplicate_of(mark)
            if duplicate is None:
                changes += self._consequences(Change(None, mark))
            elif math.isnan(mark.diameter_m):
                return Step(photo, [Change(duplicate, duplicate)], notice="There is a mark here already")
            else:
                circle = replace(
                    duplicate, shape=mark.shape, diameter_m=mark.diameter_m, photo=duplicate.photo and photo
                )
                changes += self._consequences(Change(duplicate, circle))
                notice = "Saved as the new size and place of this mark"
        return self._commit(Step(photo, changes, notice=notice))

    def change(self, photo: str, number: int, fields: Mapping[str, Any]) -> Step:
        before = self._mark(number)
        after = self._with(before, photo, fields)
        if after.is_point != before.is_point or not (after.is_point or after.kind == before.kind):
            raise Refusal("This mark cannot get that kind")
        if "shape" in fields and self._duplicate_of(after):
            raise Refusal("Not moved: there is another mark there")
        return self._commit(Step(photo, self._consequences(Change(before, after))))

    def remove(self, photo: str, number: int) -> Step:
        changes = self._consequences(Change(self._mark(number), None))
        is_kept = changes[-1].after is not None
        return self._commit(Step(photo, changes, notice="Saved as not a crater, since it was not yours" * is_kept))

    def undo(self) -> Step:
        return self._reverse(self._done, self._undone, "Undone", "Nothing to undo")

    def redo(self) -> Step:
        return self._reverse(self._undone, self._done, "Redone", "Nothing to redo")

    def new_id(self) -> int:
        self._next_id += 1
        return self._next_id - 1

    def _mark(self, number: int) -> Mark:
        if number not in self.by_id:
            raise Refusal("That mark is gone")
        return self.by_id[number]

    def _with(self, mark: Mark, photo: str, fields: Mapping[str, Any]) -> Mark:
        mark = replace(mark, **fields)
        if mark.kind not in self.kinds or fields.get("verdict") not in (*self.verdicts, None):
            raise InputError("A mark cannot have that kind or that verdict here.")
        if "shape" not in fields:
            return mark
        listed = self.pictures[photo]
        if not listed.takes_marks:
            raise Refusal("Not marked: this photo is not part of the result")
        if mark.is_point != (mark.shape.geom_type == "Point") or not mark.shape.is_valid or mark.shape.is_empty:
            raise Refusal("Not marked: its outline crosses itself, or has no area")
        if not listed.ground().intersects(mark.shape):
            raise Refusal("Not marked: that is off the photo's ground")
        return replace(mark, shape=self.from_picture(photo, mark.shape), photo=mark.photo and photo)

    def _duplicate_of(self, mark: Mark) -> Mark | None:
        """The nearest other mark of its kind that stands for the same thing."""
        if not mark.is_point:
            return None
        around = mark.shape.buffer(np.fmax(mark.diameter_m, 100))
        others = [own for own in self.near(around, mark.photo or None) if own.kind == mark.kind and own.id != mark.id]
        distances_m = shapely.distance([own.shape for own in others], mark.shape)
        sizes_m = np.array([own.diameter_m for own in others])
        smaller_m = np.fmin(sizes_m, mark.diameter_m)
        larger_m = np.fmax(sizes_m, mark.diameter_m)
        # A circle on the very centre corrects a size, however wrong that was.
        is_same = same_crater(distances_m, smaller_m, larger_m) | (distances_m <= np.fmax(smaller_m / 2, _SAME_CLICK_M))
        return others[int(np.where(is_same, distances_m, np.inf).argmin())] if is_same.any() else None

    def _commit(self, step: Step) -> Step:
        edits = [self._edits(change) for change in step.changes]
        self._require_file()
        rows = self.file.apply([edit for own in edits for edit in own])
        last_rows = np.cumsum([len(own) for own in edits]) - 1
        changes = []
        for change, own, last in zip(step.changes, edits, last_rows, strict=True):
            if change.after is not None and own:
                row = None if own[-1].rows is None else (rows[last].layer, rows[last].feature_id)
                change = Change(change.before, replace(change.after, row=row))
            changes.append(change)
        self._undone.clear()
        return self._note(replace(step, changes=changes, rows=rows), self._done)

    def _reverse(self, source: list[Step], target: list[Step], notice: str, refusal: str) -> Step:
        if not source:
            raise Refusal(refusal)
        self._require_file()
        rows = self.file.restore(source[-1].rows)
        step = source.pop()
        changes = [Change(change.after, change.before) for change in reversed(step.changes)]
        return self._note(Step(step.photo, changes, rows, notice), target)

    def _note(self, step: Step, history: list[Step]) -> Step:
        self._stamp = _stamp_of(self.file.path)
        for change in step.changes:
            self._changed.add(change.mark.id)
            self.by_id.pop(change.mark.id, None)
            if change.after is not None:
                self.by_id[change.mark.id] = change.after
        history.append(step)
        return step

    def _require_file(self) -> None:
        """A new file in its place would hold only the marks from now on."""
        path = self.file.path
        if not (path if self._stamp else path.parent).exists():
            raise LockedError(f"{path if self._stamp else path.parent} has been moved or deleted. Put it back.")


def _stamp_of(path: Path) -> tuple[tuple[int, int], ...] | None:
    """QGIS writes its changes to a file beside it first."""
    files = [file.stat() for file in (path, path.with_name(f"{path.name}-wal")) if file.exists()]
    return tuple((file.st_mtime_ns, file.st_size) for file in files if file.st_size) if path.exists() else None


def is_crater(mark: Mark | None) -> bool:
    return mark is not None and mark.kind == CRATER


def text_of(value: object) -> str:
    """Of a cell that may be empty."""
    return value if isinstance(value, str) else ""
