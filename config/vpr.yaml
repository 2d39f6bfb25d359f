# An example for a robot with Nav2. Copy it, and pass the copy to vpr.launch.py as params_file.
# docs/node.md lists every parameter.
/**: # whatever the node's namespace
  ros__parameters:
    map: ~/maps/site.map
    image_topics: [/camera/color/image_raw]
    odom_topic: /odom
    max_rate: 5.0 # leaves most of the processor to navigation
    relocalize_on_start: true
