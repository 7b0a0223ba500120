"""A survey's result folder: one run at a time, and never the files of two runs side by side."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from geoboost.errors import OutputError
from geoboost.geo import check_output
from geoboost.geo.outputs.replacing import finish_replacing, replacing
from geoboost.wording import some

_STATE = ".survey"
RECORD = f"{_STATE}/request.json"
"""The request that a folder's results answer. Without it, `run` does not replace them unasked."""
_NOT_GIVEN = ("None", "False")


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
        return self.path / _STATE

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

    def check(self, request: Request, overwrite: bool, inputs: Sequence[object]) -> bool:
        """Refuse to replace the results of another survey without `overwrite`. Returns whether this one resumes."""
        earlier = self._earlier()
        if earlier and not overwrite and any((self.path / name).exists() for name in self.results):
            self._check_same(earlier, request)
        for name in self.results:
            check_output(self.path / name, overwrite or earlier is not None, inputs)
        return self.store.exists() or self.links.exists()

    @contextmanager
    def publishing(self, request: Request, stale: Sequence[str]) -> Iterator[Path]:
        """A folder to write the results in. Together they replace the earlier ones and the `stale` files."""
        with replacing(self.path / self.results[0], [*self.results, *stale]) as staging:
            yield staging
            (staging / RECORD).parent.mkdir()
            (staging / RECORD).write_text(json.dumps(vars(request), indent=1))

    def _earlier(self) -> Request | None:
        try:
            return Request(**json.loads((self.path / RECORD).read_bytes()))
        except OSError, ValueError, TypeError:
            return None

    def _check_same(self, earlier: Request, request: Request) -> None:
        remedy = "Add --overwrite to replace it, or choose another folder."
        # An option that the earlier release did not have was not given then.
        was_as_now = {
            name: (earlier.settings[name],) if name in earlier.settings else _NOT_GIVEN for name in request.settings
        }
        if changed := [name for name, value in request.settings.items() if value not in was_as_now[name]]:
            raise OutputError(f"{self.path} holds a result made with another {', '.join(changed)}. {remedy}")
        if dropped := sorted(set(earlier.photos) - set(request.photos)):
            raise OutputError(f"{self.path} holds a result that also has the photos {some(dropped)}. {remedy}")


@contextmanager
def claim(path: Path, results: tuple[str, ...]) -> Iterator[ResultFolder]:
    """The folder, for this process alone. The system lifts the lock when the process ends, however it does."""
    folder = ResultFolder(path, results)
    check_output(path / RECORD, overwrite=True)
    folder.state.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.state / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise OutputError(f"Another run is writing to {path}. Wait for it to end, or choose another folder.") from None
    try:
        finish_replacing(path)
        yield folder
    finally:
        lock.release()


def claim_if_survey(path: Path) -> AbstractContextManager:
    """For drawing a map anew. In a survey's folder, no run may write meanwhile."""
    return claim(path, ()) if (path / _STATE).is_dir() else nullcontext()
