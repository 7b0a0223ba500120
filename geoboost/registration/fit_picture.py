"""A placed scan in a chessboard with the photo that it was placed on. Roads must run on across the squares."""

import cv2
import numpy as np

from geoboost.geo.photos.georeferencing import sampled_places
from geoboost.registration.frames import Frame
from geoboost.registration.links import Matcher
from geoboost.registration.placing import PlacedScan

_SIDE_PX = 1600  # about a screen
_SQUARE_PX = 100  # 16 squares across: many seams to check, and each square still shows a road's course
# Blue, green, red:
_SCAN_TINT = np.array([0.78, 0.92, 1.0], np.float32)
_PARTNER_TINT = np.array([1.0, 0.94, 0.82], np.float32)
_TIE = (0, 200, 0)
_LEGEND_PX = 36


def draw_fit(scan: PlacedScan, matcher: Matcher) -> np.ndarray:
    """North is up. The ties with that photo are dots."""
    partner, link = scan.partners[0]
    crs = scan.photo.crs
    ours = matcher.frame(scan.photo)
    ground = ours.placement.points_on_ground(ours.ground_px, crs)
    west, north = ground[:, 0].min(), ground[:, 1].max()
    pixel_m = np.ptp(ground, axis=0).max() / _SIDE_PX
    width, height = np.ceil(np.ptp(ground, axis=0) / pixel_m).astype(int)

    def grey_of(frame: Frame) -> np.ndarray:
        places = (
            sampled_places(
                lambda at: frame.placement.points_in_pixels(at * [pixel_m, -pixel_m] + [west, north], crs),
                width,
                height,
            )
            - 0.5
        )
        grey = cv2.remap(frame.grey, places[..., 0], places[..., 1], cv2.INTER_LINEAR)
        return cv2.createCLAHE(2.0).apply(grey) * (grey > 0)

    scan_grey = grey_of(ours)
    partner_grey = grey_of(matcher.frame_beside(partner, scan.photo))
    is_partner = ((np.indices((height, width)) // _SQUARE_PX).sum(axis=0) % 2 == 1) | (scan_grey == 0)
    is_partner &= partner_grey > 0
    picture = np.where(
        is_partner[..., None],
        partner_grey[..., None] * _PARTNER_TINT,
        scan_grey[..., None] * _SCAN_TINT,
    ).astype(np.uint8)
    ties = (scan.photo.placement.points_on_ground(link.pixels[0], crs) - [west, north]) / [pixel_m, -pixel_m]
    for col, row in ties.round().astype(int).tolist():
        cv2.circle(picture, (col, row), 3, _TIE, cv2.FILLED, cv2.LINE_AA)
    picture = cv2.copyMakeBorder(picture, _LEGEND_PX, 0, 0, 0, cv2.BORDER_CONSTANT)
    legend = (
        f"Brown: the scan. Blue: what it was placed on. Green: {len(ties)} ties. Position error {scan.error_m:.1f} m."
    )
    cv2.putText(picture, legend, (10, 25), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 1, cv2.LINE_AA)
    return picture
