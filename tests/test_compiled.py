import os
import subprocess
import sys
from pathlib import Path

import pytest

import geoboost

SOURCE = """
from geoboost.compiled import kernel

@kernel
def double(number):
    return 2 * number
"""


def call_a_kernel(folder, cache):
    """What a fresh process prints and says, with the kernel in a package whose `__pycache__` cannot be made."""
    (folder / "__pycache__").touch()  # unlike permissions, a file in the way also stops root
    if not (folder / "doubling.py").exists():  # a newer file would outdate the cache
        (folder / "doubling.py").write_text(SOURCE)
    script = (
        f"import geoboost; geoboost.__path__.append({str(folder)!r})\n"
        "from geoboost.doubling import double; print(double(21))"
    )
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(cache))
    options = {"env": os.environ | places, "cwd": Path(geoboost.__file__).parents[1], "capture_output": True}
    done = subprocess.run([sys.executable, "-c", script], text=True, check=True, **options)
    return done.stdout.strip(), done.stderr


def test_compiling_is_announced(tmp_path):
    result, said = call_a_kernel(tmp_path, tmp_path / "cache")
    assert result == "42"
    assert "once after installing" in said
    assert list(tmp_path.glob("cache/**/doubling.double*.nbc"))


@pytest.mark.skipif(sys.platform == "win32", reason="no variable moves the user's cache folder there")
def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    result, said = call_a_kernel(tmp_path, tmp_path / "__pycache__" / "home")
    assert result == "42"
    assert "NUMBA_CACHE_DIR" in said


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
def test_a_damaged_cache_is_made_again(suffix, tmp_path):
    call_a_kernel(tmp_path, tmp_path / "cache")
    (file,) = tmp_path.glob(f"cache/**/doubling.double*{suffix}")
    half = file.read_bytes()[: file.stat().st_size // 2]
    file.write_bytes(half if suffix == ".nbi" else half + bytes(64) + file.read_bytes()[len(half) + 64 :])
    result, said = call_a_kernel(tmp_path, tmp_path / "cache")
    assert (result, "once after installing" in said) == ("42", True)
    assert call_a_kernel(tmp_path, tmp_path / "cache") == ("42", "")
