"""The picture that is matched: which way the edges run, whichever side of them is brighter.

Fields change their tone with the season, and a negative turns all tones round. Their outlines and furrows stay.
An *edge picture* has three channels: the gradient with its angle doubled, and the share of the pixel that is ground.
"""

import cv2
import numpy as np
from affine import Affine

# In pixels of each level. The contrast is taken over many edges, but over less ground than a patch of haze.
_CONTRAST_WINDOW = (31, 31)
_MEAN_WINDOW = (19, 19)  # smaller would take the edges themselves away, and larger would leave a field's furrows in
_FAINTEST = 0.02  # keeps the steps of an even grey from counting as edges
_FINER_SHARE = 2.5  # averaging cancels part of the finer edges
_SMALLEST_SIDE_PX = 16  # a level narrower than the windows above holds nothing to match


def edge_pyramid(grey: np.ndarray, valid: np.ndarray) -> list[np.ndarray]:
    """Edge pictures at a half, a quarter, ... of the resolution.

    Each also holds the mean of the finer ones, so strips that are too narrow for its pixels still give it a direction.
    """
    share = valid.astype(np.float32)
    levels = [halved(_edges(grey, share))]
    while min(levels[-1].shape[:2]) >= 2 * _SMALLEST_SIDE_PX:
        grey = halved(grey)
        share = halved(share)
        own = _edges(grey, share)
        own[..., :2] += _FINER_SHARE * levels[-1][..., :2]
        levels.append(halved(own))
    return levels


def pattern(edges: np.ndarray) -> np.ndarray:
    """The first two channels less their local mean, so that ground whose furrows merely run alike does not match."""
    means = cv2.blur(edges, _MEAN_WINDOW)
    return edges[..., :2] - means[..., :2] * (edges[..., 2:] / (means[..., 2:] + 1e-3))


def turned(edges: np.ndarray, transform: Affine) -> np.ndarray:
    """The values that the edges take when their picture is turned or mirrored like this."""
    sign = np.sign(transform.determinant)
    angle = 2 * np.arctan2(transform.d - sign * transform.b, transform.a + sign * transform.e)
    matrix = np.eye(edges.shape[2])
    matrix[:2, :2] = [[np.cos(angle), -sign * np.sin(angle)], [np.sin(angle), sign * np.cos(angle)]]
    return cv2.transform(edges, matrix)


def _edges(grey: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Of about the same strength in haze as in full sun."""
    inner = (cv2.erode(share, np.ones((3, 3), np.uint8), borderValue=(0,)) > 0.99).astype(np.float32)
    right = cv2.Scharr(grey, -1, 1, 0) * inner
    down = cv2.Scharr(grey, -1, 0, 1) * inner
    strength = np.sqrt(right * right + down * down)
    usual = cv2.blur(strength, _CONTRAST_WINDOW) / (cv2.blur(inner, _CONTRAST_WINDOW) + 1e-3)
    scale = 1 / ((strength + 1e-6) * (strength + usual + _FAINTEST))
    return cv2.merge([(right * right - down * down) * scale, 2 * right * down * scale, inner])


def halved(picture: np.ndarray) -> np.ndarray:
    even = picture[: picture.shape[0] // 2 * 2, : picture.shape[1] // 2 * 2]
    return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
