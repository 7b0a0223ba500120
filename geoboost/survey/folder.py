"""A survey's result folder: one run at a time, and never the files of two runs side by side."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from geoboost.errors import OutputError
from geoboost.geo import atomic, check_output
from geoboost.survey.plan import some


@dataclass(frozen=True)
class Request:
    """What a run was asked for: its `settings` by option, and the paths of its `photos`."""

    settings: Mapping[str, str]
    photos: list[str]


@dataclass(frozen=True)
class ResultFolder:
    path: Path
    results: tuple[str, ...]
    """The names of the files that a run writes. No other file is ever touched."""

    @property
    def state(self) -> Path:
        return self.path / ".survey"

    @property
    def store(self) -> Path:
        return self.state / "photos"

    @property
    def links(self) -> Path:
        return self.state / "links"

    @property
    def placed(self) -> Path:
        """Where raw scans get their control points."""
        return self.path / "placed"

    @property
    def record(self) -> Path:
        """The request that the results answer."""
        return self.state / "request.json"

    def check(self, request: Request, overwrite: bool, inputs: Sequence[object]) -> bool:
        """Refuse to replace the results of another survey without `overwrite`. Returns whether this one resumes."""
        earlier = self._earlier()
        if earlier and not overwrite and any((self.path / name).exists() for name in self.results):
            self._check_same(earlier, request)
        for name in self.results:
            check_output(self.path / name, overwrite or earlier is not None, inputs)
        return self.store.exists() or self.links.exists()

    @contextmanager
    def publishing(self, request: Request) -> Iterator[Path]:
        """A folder to write the results in. They replace the earlier ones only when all are written."""
        staging = self.state / "staging"
        shutil.rmtree(staging, ignore_errors=True)  # left by a run that was killed
        try:
            yield staging
            self._publish(staging, request)
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _publish(self, staging: Path, request: Request) -> None:
        with atomic(self.record) as record:
            record.write_text(json.dumps(vars(request), indent=1))
            for name in reversed(self.results):
                (self.path / name).unlink(missing_ok=True)
        for name in (name for name in self.results if (staging / name).exists()):
            with atomic(self.path / name) as temporary:
                (staging / name).replace(temporary)

    def _earlier(self) -> Request | None:
        try:
            return Request(**json.loads(self.record.read_text()))
        except (OSError, ValueError, TypeError):
            return None

    def _check_same(self, earlier: Request, request: Request) -> None:
        remedy = "Add --overwrite to replace it, or choose another folder."
        if changed := [name for name, value in request.settings.items() if earlier.settings.get(name, "None") != value]:
            raise OutputError(f"{self.path} holds a result made with another {', '.join(changed)}. {remedy}")
        if dropped := sorted(set(earlier.photos) - set(request.photos)):
            raise OutputError(f"{self.path} holds a result that also has the photos {some(dropped)}. {remedy}")


@contextmanager
def claim(path: Path, results: tuple[str, ...]) -> Iterator[ResultFolder]:
    """The folder, for this process alone. The system lifts the lock when the process ends, however it does."""
    folder = ResultFolder(path, results)
    check_output(folder.state / "lock", overwrite=True)
    folder.state.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.state / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise OutputError(f"Another run is writing to {path}. Wait for it to end, or choose another folder.") from None
    try:
        yield folder
    finally:
        lock.release()


@contextmanager
def borrow(path: Path) -> Iterator[None]:
    """For drawing a map anew. In a survey's folder, no run may write meanwhile, or later replace the map unasked."""
    if not ResultFolder(path, ()).state.is_dir():
        yield
        return
    with claim(path, ()) as folder:
        yield
        folder.record.unlink(missing_ok=True)
