"""One scene as archives deliver it. Each form takes a folder, grey and a transform, and returns the file."""

import numpy as np
import pyproj
import rasterio
import rasterio.shutil
from affine import Affine
from rasterio.control import GroundControlPoint
from rasterio.warp import Resampling, calculate_default_transform, reproject

from tests.geo.scenes import CRS, write

US_FOOT_M = 1200 / 3937


def plain(name="photo.tif", convert=lambda grey: grey, **options):
    return lambda folder, grey, transform: write(folder / name, convert(grey), transform, **options)


def with_world_file(name, world_suffix, driver, **options):
    """These state no CRS."""

    def form(folder, grey, transform):
        with rasterio.Env(GDAL_PAM_ENABLED="NO"):
            path = write(folder / name, grey, Affine.identity(), None, driver, **options)
        a, b, x, d, e, y = (transform @ Affine.translation(0.5, 0.5))[:6]
        path.with_suffix(world_suffix).write_text("\n".join(map(str, (a, d, b, e, x, y))))
        return path

    return form


def vrt(folder, grey, transform):
    rasterio.shutil.copy(write(folder / "source.tif", grey, transform), folder / "photo.vrt", driver="VRT")
    return folder / "photo.vrt"


def shuffled_palette(folder, grey, transform):
    index_of = np.random.default_rng(0).permutation(256).astype(np.uint8)
    path = write(folder / "photo.tif", index_of[grey], transform, photometric="palette")
    with rasterio.open(path, "r+") as file:
        file.write_colormap(1, {int(index): (tone, tone, tone, 255) for tone, index in enumerate(index_of)})
    return path


def stored(transpose, flip_rows, flip_cols):
    def form(folder, grey, transform):
        if transpose:
            grey, transform = grey.T, transform @ Affine.permutation()
        if flip_rows:
            grey, transform = grey[::-1], transform @ Affine(1, 0, 0, 0, -1, grey.shape[0])
        if flip_cols:
            grey, transform = grey[:, ::-1], transform @ Affine(-1, 0, grey.shape[1], 0, 1, 0)
        return write(folder / "photo.tif", grey, transform)

    return form


def control_points(count):
    def form(folder, grey, transform):
        places = np.random.default_rng(0).random((count, 2)) * grey.shape
        points = [GroundControlPoint(row, col, *(transform @ (col, row))) for row, col in places]
        return write(folder / "photo.tif", grey, gcps=points)

    return form


def us_feet(folder, grey, transform):
    crs = "+proj=utm +zone=32 +ellps=GRS80 +units=us-ft"
    return write(folder / "photo.tif", grey, Affine.scale(1 / US_FOOT_M) @ transform, crs)


def esri_spelling(folder, grey, transform):
    path = with_world_file("photo.png", ".pgw", "PNG")(folder, grey, transform)
    wkt = pyproj.CRS(CRS).to_wkt("WKT1_ESRI")
    (folder / "photo.png.aux.xml").write_text(f"<PAMDataset><SRS>{wkt}</SRS></PAMDataset>")
    return path


def black_shadows_as_nodata(folder, grey, transform):
    return write(folder / "photo.tif", grey - grey.min(), transform, nodata=0)


def warped(crs=CRS, turn_deg=0, squeeze=(1, 1), fill=0, marked_by=None, **options):
    """Resampled onto another grid, which leaves a collar of `fill`."""

    def form(folder, grey, transform):
        bounds = rasterio.transform.array_bounds(*grey.shape, transform)
        target, width, height = calculate_default_transform(CRS, crs, *grey.shape[::-1], *bounds)
        shape = (
            round(height * squeeze[0] * (1.45 if turn_deg else 1)),
            round(width * squeeze[1] * (1.45 if turn_deg else 1)),
        )
        target @= Affine.translation(width / 2, height / 2) @ Affine.rotation(turn_deg)
        target @= Affine.scale(1 / squeeze[1], 1 / squeeze[0]) @ Affine.translation(-shape[1] / 2, -shape[0] / 2)
        values = np.full(shape, np.nan, np.float32)
        where = {"src_transform": transform, "src_crs": CRS, "dst_transform": target, "dst_crs": crs}
        reproject(grey.astype(np.float32), values, dst_nodata=np.nan, resampling=Resampling.lanczos, **where)
        if marked_by == "nan":
            return write(folder / "photo.tif", values, target, crs)
        opacity = np.isfinite(values) * np.uint8(255)
        pixels = np.where(opacity, values.clip(0, 255).round(), fill).astype(np.uint8)
        if marked_by == "alpha":
            return write(folder / "photo.tif", np.stack([pixels, opacity]), target, crs, alpha="yes")
        path = write(folder / "photo.tif", pixels, target, crs, **options)
        if marked_by == "mask":
            with rasterio.open(path, "r+") as file:
                file.write_mask(opacity)
        return path

    return form


def padded(fill, **options):
    def form(folder, grey, transform):
        grey = np.pad(grey, ((37, 5), (101, 60)), constant_values=fill)
        return write(folder / "photo.tif", grey, transform @ Affine.translation(-101, -37), **options)

    return form


def rgba(grey):
    return np.stack([grey, grey, grey, np.full_like(grey, 255)])


LOSSLESS = {
    "striped": plain(),
    "tiled": plain(tiled=True, blockxsize=128, blockysize=128, compress="lzw"),
    "bigtiff": plain(bigtiff="yes"),
    "odd name": plain("Luftbild Öhringen [1945] é.TIF"),
    "jpeg 2000": plain("photo.jp2", driver="JP2OpenJPEG", reversible="yes", quality=100),
    "vrt": vrt,
    "png and world file": with_world_file("photo.png", ".pgw", "PNG"),
    "tiff and world file": with_world_file("PHOTO.TIF", ".TFW", "GTiff", profile="baseline"),
    "12 bits in 16": plain(convert=lambda grey: grey.astype(np.uint16) * 16),
    "16 bits": plain(convert=lambda grey: grey.astype(np.uint16) * 257),
    "signed 16 bits": plain(convert=lambda grey: grey.astype(np.int16) * 100 - 12_000),
    "floats": plain(convert=lambda grey: grey / np.float32(256), nodata=np.nan),
    "rgb": plain(convert=lambda grey: np.stack([grey] * 3), photometric="rgb"),
    "rgba": plain(convert=rgba, photometric="rgb", alpha="yes"),
    "shuffled palette": shuffled_palette,
    "white is zero": plain(convert=lambda grey: 255 - grey, photometric="miniswhite"),
    "white is zero, 16 bits": plain(
        convert=lambda grey: (255 - grey).astype(np.uint16) * 257, photometric="miniswhite"
    ),
    "south up": stored(False, True, False),
    "upside down": stored(False, True, True),
    "quarter turn": stored(True, True, False),
    "transposed": stored(True, False, False),
    "4 control points": control_points(4),
    "12 control points": control_points(12),
    "us feet": us_feet,
    "esri spelling": esri_spelling,
    "black shadows as nodata": black_shadows_as_nodata,
}
LOSSY = {
    "jpeg in tiff": plain(compress="jpeg", tiled=True, jpeg_quality=90),
    "colour jpeg in tiff": plain(
        convert=lambda grey: np.stack([grey] * 3), compress="jpeg", photometric="ycbcr", tiled=True, jpeg_quality=90
    ),
    "jpeg and world file": with_world_file("photo.JPG", ".jgw", "JPEG", quality=90),
    "lossy jpeg 2000": plain("photo.jp2", driver="JP2OpenJPEG"),
    "narrow pixels": warped(squeeze=(1, 1.6)),
    "degrees": warped("EPSG:4326", squeeze=(1.3, 1.3), nodata=0),
    "web mercator": warped("EPSG:3857", nodata=0),
    "next utm zone": warped("EPSG:32633", nodata=0),
    "turned, nodata": warped(turn_deg=25, nodata=0),
    "turned, nan": warped(turn_deg=-40, marked_by="nan"),
    "turned, alpha": warped(turn_deg=10, fill=128, marked_by="alpha"),
    "turned, mask band": warped(turn_deg=10, fill=128, marked_by="mask"),
    "straight collar, nodata": padded(0, nodata=0),
    "straight collar, black": padded(0),
    "straight collar, white": padded(255),
    "black collar": warped(turn_deg=25),
    "white collar": warped(turn_deg=25, fill=255),
    "black collar, jpeg": warped(turn_deg=15, compress="jpeg", tiled=True, jpeg_quality=90),
    "white collar, jpeg": warped(turn_deg=15, fill=255, compress="jpeg", tiled=True, jpeg_quality=90),
}
WITHOUT_CRS = ("png and world file", "tiff and world file", "jpeg and world file")
