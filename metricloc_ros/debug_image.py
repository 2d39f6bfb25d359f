"""The frame beside its best place, with the strips' alignment drawn between them."""

from __future__ import annotations

import cv2
import numpy as np
from sensor_msgs.msg import Image

from metricloc.localizer import Localizer
from metricloc.model.spec import STRIPS
from metricloc_ros.msg import PlaceMatch

_WIDTH, _HEIGHT = 336, 240  # of each picture
_BAND = 40  # below the pictures for the alignment, and above them for the caption
_HUES = np.array([[(hue, 200, 255) for hue in np.linspace(0, 150, STRIPS)]], np.uint8)
_COLOURS = cv2.cvtColor(_HUES, cv2.COLOR_HSV2RGB)[0]


def debug_image(localizer: Localizer, match: PlaceMatch) -> Image:
    """Call it straight after the frame, while the localiser still holds its picture."""
    canvas = np.full((_HEIGHT + 2 * _BAND, 2 * _WIDTH, 3), 24, np.uint8)
    caption = f"{match.status} {match.confidence:.2f}"
    if match.candidates:
        best = match.candidates[0]
        caption += f"  place {best.place_id} {best.label}"
        for side, picture in enumerate((localizer.picture, localizer.map.thumbnail(best.place_id))):
            if picture is not None:  # a map may be built without thumbnails
                panel = cv2.resize(picture, (_WIDTH, _HEIGHT))
                canvas[_BAND:-_BAND, side * _WIDTH : (side + 1) * _WIDTH] = panel
        for ours, theirs in localizer.alignment(best.place_id):
            _join(canvas, int(ours), int(theirs))
    else:
        caption += f"  {match.reason}"
    cv2.putText(canvas, caption, (8, 26), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,) * 3, 1, cv2.LINE_AA)

    height, width, _ = canvas.shape
    message = Image(header=match.header, height=height, width=width, encoding="rgb8")
    message.step = 3 * width
    message.data.frombytes(canvas.tobytes())
    return message


def _join(canvas: np.ndarray, ours: int, theirs: int) -> None:
    """A bracket from a strip of the frame to a strip of the place, in the former's colour."""
    left, right = (int((strip + 0.5) * _WIDTH / STRIPS) for strip in (ours, STRIPS + theirs))
    foot = _BAND + _HEIGHT
    top, bottom = foot - _HEIGHT // 8, foot + (ours + 1) * _BAND // (STRIPS + 1)
    bracket = np.array([(left, top), (left, bottom), (right, bottom), (right, top)], np.int32)
    cv2.polylines(canvas, [bracket], False, _COLOURS[ours].tolist(), 2)
