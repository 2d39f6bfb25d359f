# Enters the environment that `make` set up: source scripts/environment.bash .venv-wheels

source "$1/bin/activate"
if [[ -z ${ROS_DISTRO:-} ]]; then # the wheels put ROS into the environment itself
  export AMENT_PREFIX_PATH=$VIRTUAL_ENV CMAKE_PREFIX_PATH=$VIRTUAL_ENV
fi
if [[ -f $VIRTUAL_ENV/local_setup.bash ]]; then
  source "$VIRTUAL_ENV/local_setup.bash"
fi

# The demo and the tests must not reach a robot on the same network.
export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
if [[ ${ROS_DISTRO:-} == humble ]]; then
  export ROS_LOCALHOST_ONLY=1
fi
