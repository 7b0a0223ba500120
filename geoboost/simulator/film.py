"""What lens, film and scanner add: blur, uneven light, grain, dust, scratches and the frame's border."""

import cv2
import numpy as np

BORDER_SHARE = 0.045
"""The width of the film's border, as a share of the photo's shorter side."""


def expose(brightness: np.ndarray, random: np.random.Generator, border: bool) -> np.ndarray:
    """The 8-bit scan of a scene."""
    height, width = brightness.shape
    down = np.linspace(-1, 1, height, dtype=np.float32)[:, None]
    across = np.linspace(-1, 1, width, dtype=np.float32)
    vignette = 1 - 0.15 * ((down - random.uniform(-0.3, 0.3)) ** 2 + (across - random.uniform(-0.3, 0.3)) ** 2)
    blotches = cv2.resize(random.standard_normal((5, 5), np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    light = (brightness + random.uniform(0.02, 0.07)) * vignette * (1 + 0.04 * blotches)
    grey = 1 / (1 + (0.38 / np.maximum(light, 0.01)) ** random.uniform(1.8, 2.3))
    _soil(grey, random)
    if border:
        _frame(grey, random)
    grain = cv2.GaussianBlur(random.standard_normal(grey.shape, np.float32), (0, 0), 0.6)
    grey = cv2.GaussianBlur(grey, (0, 0), random.uniform(0.7, 1.0))
    grey += random.uniform(0.04, 0.06) * grain * np.sqrt(2 * grey.clip(0.02, 0.5))
    return np.round(255 * grey).clip(1, 255).astype(np.uint8)


def border_px(shape: tuple[int, ...]) -> int:
    return round(BORDER_SHARE * min(shape))


def _soil(grey: np.ndarray, random: np.random.Generator) -> None:
    size = grey.shape[::-1]
    for col, row in random.integers(0, size, (grey.size // 40_000, 2)).tolist():
        cv2.circle(grey, (col, row), int(random.integers(0, 3)), (float(random.choice([0.1, 0.9])),), -1)
    for start in random.integers(0, size, (2, 2)):
        scratch = start + (random.normal(0, 3, (12, 2)) + random.normal(0, 9, 2)).cumsum(axis=0)
        cv2.polylines(grey, [scratch.astype(np.int32)], False, (0.8,))


def _frame(grey: np.ndarray, random: np.random.Generator) -> None:
    """A dark border with fiducial marks, a clock and the sortie's lettering."""
    height, width = grey.shape
    edge = border_px(grey.shape)
    grey[:edge] = grey[height - edge :] = grey[:, :edge] = grey[:, width - edge :] = 0.05
    half = edge // 2
    white = (0.88,)
    for mark in ((width // 2, half), (width // 2, height - half), (half, height // 2), (width - half, height // 2)):
        cv2.drawMarker(grey, mark, white, cv2.MARKER_CROSS, half)
    clock = (width - 3 * edge, half)
    cv2.circle(grey, clock, edge // 3, white)
    cv2.line(grey, clock, (clock[0] + edge // 5, clock[1] - edge // 6), white)
    lettering = np.zeros(grey.shape, np.uint8)
    title = f"SIMULATED  {random.integers(3000, 4999)}  F/20"
    cv2.putText(lettering, title, (2 * edge, height - edge // 4), cv2.FONT_HERSHEY_SIMPLEX, edge / 55, (255,))
    np.maximum(grey, lettering * np.float32(white[0] / 255), out=grey)
