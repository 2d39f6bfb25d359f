"""The topics that carry an answer. The pictures cost nothing while nobody subscribes."""

from __future__ import annotations

import weakref
from collections.abc import Callable

from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from visualization_msgs.msg import MarkerArray

from metricloc.localizer import Localizer
from metricloc.map.reader import Map
from metricloc.sources.frame import is_odometric
from metricloc_ros.debug_image import debug_image
from metricloc_ros.markers import map_markers, match_markers
from metricloc_ros.msg import PlaceMatch


class Outputs:
    def __init__(self, node: Node) -> None:
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._match = node.create_publisher(PlaceMatch, "place_match", 10)
        self._pose = node.create_publisher(PoseWithCovarianceStamped, "~/pose", 10)
        self._map_markers = node.create_publisher(MarkerArray, "~/map_markers", latched)
        self._match_markers = node.create_publisher(MarkerArray, "~/match_markers", 1)
        self._debug_image = node.create_publisher(Image, "~/debug_image", 1)
        self._viewers = 0
        self._shown: Callable[[], Map | None] = lambda: None

    def publish(self, match: PlaceMatch) -> None:
        self._match.publish(match)
        # The recording's odom had another origin than the robot's has now, under the same name.
        if match.has_pose and not is_odometric(match.coordinate_frame):
            pose = PoseWithCovarianceStamped(pose=match.pose)
            pose.header.stamp = match.header.stamp
            pose.header.frame_id = match.coordinate_frame
            self._pose.publish(pose)

    def draw(self, localizer: Localizer, match: PlaceMatch) -> None:
        if self._match_markers.get_subscription_count():
            self._match_markers.publish(match_markers(localizer.map, match))
        if self._debug_image.get_subscription_count():
            self._debug_image.publish(debug_image(localizer, match))

    def show_map(self, site: Map) -> None:
        """Publish the map whenever it or its viewers change; latching misses volatile ones."""
        viewers = self._map_markers.get_subscription_count()
        if viewers and (viewers != self._viewers or site is not self._shown()):
            self._map_markers.publish(map_markers(site))
            self._shown = weakref.ref(site)
        self._viewers = viewers
