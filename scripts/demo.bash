#!/usr/bin/env bash
# What `ros2 launch metricloc_ros vpr.launch.py demo:=true` does, for a ROS that lacks `launch`.
set -euo pipefail
programs=$VIRTUAL_ENV/lib/metricloc_ros

"$programs/vpr" --ros-args -p autostart:=false &
node=$!
trap 'kill $node 2>/dev/null || true; wait' EXIT
"$programs/demo"
