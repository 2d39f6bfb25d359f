"""The map and the match as RViz markers."""

from __future__ import annotations

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from metricloc.map.reader import Map
from metricloc_ros.convert import write_pose
from metricloc_ros.msg import PlaceMatch

_MOST_POINTS = 20_000  # RViz slows down beyond this, and a screen shows no more
_LIFETIME_S = 2  # so that a match does not outlive its camera
_GREY, _WHITE = (0.6, 0.6, 0.65), (1.0, 1.0, 1.0)
_COLOURS = {
    PlaceMatch.MATCH: (0.0, 0.75, 0.45),
    PlaceMatch.AMBIGUOUS: (0.95, 0.65, 0.0),
    PlaceMatch.NO_MATCH: (0.85, 0.25, 0.1),
}


def map_markers(site: Map) -> MarkerArray:
    """A dot for each place that has a pose."""
    markers = [Marker(action=Marker.DELETEALL)]
    positions = site.positions[np.isfinite(site.positions[:, 0])]
    if len(positions):
        positions = positions[:: -(-len(positions) // _MOST_POINTS)]
        dots = _marker(site, "places", Marker.SPHERE_LIST, _GREY, 0.6)
        # RViz draws in float32, so UTM coordinates keep their shape only relative to a near point.
        dots.pose.position = _point(positions[0])
        dots.points = [_point(position) for position in positions - positions[0]]
        markers.append(dots)
    return MarkerArray(markers=markers)


def match_markers(site: Map, match: PlaceMatch) -> MarkerArray:
    """The best guess in the colour of its status, with a caption, and an arrow at the pose."""
    markers = []
    place = site.place(match.candidates[0].place_id) if match.candidates else None
    if place is not None and place.pose is not None:
        best = _marker(site, "place", Marker.SPHERE, _COLOURS[match.status], 1.5)
        caption = _marker(site, "caption", Marker.TEXT_VIEW_FACING, _WHITE, 2.0)
        caption.text = f"{match.status} {match.confidence:.2f} {place.label}".strip()
        write_pose(place.pose, best.pose)
        write_pose(place.pose, caption.pose)
        caption.pose.position.z += 1.5 * caption.scale.z
        markers += [best, caption]
    if match.has_pose and match.has_heading:
        arrow = _marker(site, "pose", Marker.ARROW, _COLOURS[match.status], 0.5)
        arrow.scale.x *= 8
        arrow.pose = match.pose.pose
        markers.append(arrow)
    for marker in markers:
        marker.lifetime.sec = _LIFETIME_S
    return MarkerArray(markers=[Marker(action=Marker.DELETEALL), *markers])


def _marker(site: Map, name: str, kind: int, colour: tuple[float, ...], spacings: float) -> Marker:
    size = spacings * float(site.spacing or 1.0)
    red, green, blue = colour
    marker = Marker(ns=name, type=kind, scale=Vector3(x=size, y=size, z=size))
    marker.color = ColorRGBA(r=red, g=green, b=blue, a=1.0)
    marker.header.frame_id = site.coordinate_frame or ""
    return marker


def _point(position: np.ndarray) -> Point:
    x, y, z = map(float, position)
    return Point(x=x, y=y, z=z)
