import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import geoboost
from geoboost.detection.model_file import MOST_BYTES, model_from_bytes, model_to_bytes
from geoboost.errors import ModelError

FORMAT_1 = Path(__file__).parents[1] / "released/format-1.model"
CONTENT = FORMAT_1.read_bytes()


def rewritten(name, change):
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(CONTENT)) as old, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return packed.getvalue()


def with_header(**changes):
    return rewritten("model.json", lambda text: json.dumps(json.loads(text) | changes))


def with_array(name, change):
    def changed(content):
        saved = io.BytesIO()
        np.save(saved, change(np.load(io.BytesIO(content))))
        return saved.getvalue()

    return rewritten(name, changed)


def test_a_model_of_format_1_finds_what_it_found_when_it_was_written(sample_tiles):
    """If this fails, channels or features have changed meaning: raise the format's version and keep the old reader."""
    found = geoboost.detect(sample_tiles / "test/test-1.tif", FORMAT_1, min_probability=0.02).craters
    assert found["probability"].sum() == pytest.approx(63.76, abs=0.3)
    assert (found["diameter_m"] * found["probability"]).sum() == pytest.approx(539.9, abs=3)


def test_a_model_is_written_as_it_was_read(sample_model):
    assert model_to_bytes(geoboost.load_model(sample_model)) == sample_model.read_bytes()


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(0, len(CONTENT) - 1), st.integers(1, 255), st.booleans())
def test_damage_is_refused_or_harmless(place, flipped, cut_off):
    damaged = CONTENT[:place] + (b"" if cut_off else bytes([CONTENT[place] ^ flipped]) + CONTENT[place + 1 :])
    try:
        model = model_from_bytes(damaged, Path("damaged"))
    except ModelError:
        return
    assert model_to_bytes(model) == model_to_bytes(geoboost.load_model(FORMAT_1))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a geoboost model"),
        (pickle.dumps({"trees": []}), "not a geoboost model"),
        (with_header(version=3), "Upgrade geoboost"),
        (with_header(gate_trees=[10_000, 20_000]), "damaged"),
        (with_header(look_weights=[float("nan")] * 5), "damaged"),
        (with_header(scale={"smallest_m": 5, "largest_m": 1e9, "pixel_m": 1}), "damaged"),
        (with_header(record={}), "damaged"),
        (with_array("cascade/feature.npy", lambda feature: feature + 100), "damaged"),
        (with_array("sifter/value.npy", lambda value: value.astype(object)), "damaged"),
        (rewritten("sizer/base.npy", lambda _: bytes(MOST_BYTES)), "64 MB"),
    ],
    ids=["empty", "pickle", "newer", "gates", "NaN", "scale", "record", "feature", "pickled array", "too large"],
)
def test_a_bad_model_is_refused_with_its_cause(content, message, tmp_path):
    (tmp_path / "bad.model").write_bytes(content)
    with pytest.raises(ModelError, match=message):
        geoboost.load_model(tmp_path / "bad.model")


def test_a_model_of_format_1_keeps_its_detections_when_it_is_written_again(sample_tiles, tmp_path):
    (tmp_path / "again.model").write_bytes(model_to_bytes(geoboost.load_model(FORMAT_1)))
    old, new = (geoboost.detect(sample_tiles / "test", model).craters for model in (FORMAT_1, tmp_path / "again.model"))
    assert len(old) == 114
    assert old.equals(new)
