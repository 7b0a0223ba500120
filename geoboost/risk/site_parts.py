"""How much of a site the photos show, and the note that says so in words."""

import math
from dataclasses import dataclass

import shapely

from geoboost.geo.cover_classes import Cover
from geoboost.risk.grounds import Grounds
from geoboost.risk.surface import multipolygon_of

_HIDDEN_BY = {
    Cover.WOODS: "is under woods",
    Cover.BUILT_UP: "is built up",
    Cover.HIDDEN: "is hidden by cloud, shadow, haze, snow or blur",
}


@dataclass(frozen=True, eq=False)
class SiteParts:
    whole: shapely.Geometry
    grounds: Grounds | None
    seen: shapely.Geometry
    """Observed, or all of it if the coverage is unknown. The next three are parts of it."""
    partly: shapely.Geometry
    late: shapely.Geometry
    churned: shapely.Geometry
    obscured: shapely.Geometry
    judged: shapely.Geometry
    """The obscured ground that has a figure."""

    @classmethod
    def of(cls, site: shapely.Geometry, mapped: shapely.Geometry, grounds: Grounds | None) -> SiteParts:
        if grounds is None:
            return cls(site, None, site, *[shapely.Polygon()] * 5)
        kinds = grounds.observed, grounds.partly_observed, grounds.late, grounds.churned, grounds.obscured
        seen, partly, late, churned, obscured = (part_on(kind, site) for kind in kinds)
        return cls(site, grounds, seen, partly, late, churned, obscured, part_on(mapped, obscured))

    @property
    def is_known(self) -> bool:
        return self.grounds is not None

    @property
    def is_assessed(self) -> bool:
        return bool(self.share_of(self.seen) or self.share_of(self.judged))

    @property
    def observed_share(self) -> float:
        return self.share_of(self.seen) if self.is_known else math.nan

    def share_of(self, part: shapely.Geometry) -> float:
        return self._share(part.area)

    def hidden_by(self) -> str:
        areas_m2 = {} if self.grounds is None else self.grounds.hiding(self.obscured)
        shares = sorted(((self._share(area_m2), cover) for cover, area_m2 in areas_m2.items()), reverse=True)
        return " and ".join(f"{_per_cent(share)} {_HIDDEN_BY[cover]}" for share, cover in shares if share)

    def _share(self, area_m2: float) -> float:
        """Rounded, so that a sliver from reprojecting counts neither as seen nor as unseen."""
        return round(area_m2 / self.whole.area, 6)


def part_on(ground: shapely.Geometry | None, site: shapely.Geometry) -> shapely.Geometry:
    if ground is None or ground.covers(site):
        return site
    return multipolygon_of(ground & site if ground.intersects(site) else shapely.Polygon())


def site_note(parts: SiteParts, is_saturated: bool, error_m: float | None, dates: str | None) -> str:
    if not parts.is_assessed:
        if parts.share_of(parts.obscured):
            return f"Not observed: {parts.hidden_by()}, and no open ground is near. So it gets no figure."
        return "Not observed: no usable photo shows this site, so it gets no figure."
    notes = []
    if churned := parts.share_of(parts.churned):
        meaning = "Saturated: the figures are lower bounds, since" if is_saturated else "The figures may be too low:"
        notes.append(f"{meaning} {_per_cent(churned)} is too churned for its craters to be counted.")
    if not parts.is_known:
        notes.append("Observed share unknown: the figures assume that the site and its surroundings were searched.")
    if parts.share_of(parts.obscured):
        notes.append(f"Obscured: {parts.hidden_by()}. Craters would not show there, so the ground around it decides.")
    if (left_out := round(1 - parts.share_of(parts.seen) - parts.share_of(parts.judged), 5)) > 0:
        notes.append(f"Partly unobserved: the figures leave out the {_per_cent(left_out)} that no usable photo shows.")
    late = parts.share_of(parts.late)
    if (coarse := round(parts.share_of(parts.partly) - late, 5)) > 0:
        notes.append(f"Partly observed: {_per_cent(coarse)} shows only larger craters; figures may be too low.")
    if late:
        notes.append(
            f"Partly observed: {_per_cent(late)} shows only on photos from over a year after the last raid, when most "
            "craters had been filled in; figures may be far too low."
        )
    if error_m is not None:
        notes.append(f"The photos may lie {error_m:.0f} m off; the figures allow for that.")
    if dates == "unknown":
        notes.append("Photo dates unknown.")
    return " ".join(notes)


def _per_cent(share: float) -> str:
    return f"{max(round(100 * share), 1)} %"
