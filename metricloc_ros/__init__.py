"""The ROS 2 side: messages in, `Localizer`, messages out."""

from pkgutil import extend_path

# The generated `msg` and `srv` live in the install space. Run from a checkout, this folder would
# hide them.
__path__ = extend_path(__path__, __name__)
