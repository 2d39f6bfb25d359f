cmake_minimum_required(VERSION 3.16)
project(metricloc_ros)

find_package(ament_cmake REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Candidate.msg
  msg/PlaceMatch.msg
  msg/Stage.msg
  srv/LoadMap.srv
  DEPENDENCIES geometry_msgs std_msgs
)

ament_get_python_install_dir(python_dir)
set(no_bytecode PATTERN "*.pyc" EXCLUDE PATTERN "__pycache__" EXCLUDE)
install(DIRECTORY metricloc DESTINATION ${python_dir} ${no_bytecode})
install(DIRECTORY training/ DESTINATION ${python_dir}/metricloc_training ${no_bytecode})
install(DIRECTORY config/recipes DESTINATION ${python_dir}/metricloc_training)
# rosidl writes this package's __init__.py, beside the messages.
install(DIRECTORY metricloc_ros DESTINATION ${python_dir}
  PATTERN "__init__.py" EXCLUDE ${no_bytecode}
)

install(PROGRAMS scripts/demo scripts/metricloc scripts/replay scripts/vpr
  DESTINATION lib/${PROJECT_NAME}
)
install(PROGRAMS scripts/metricloc DESTINATION bin)
install(DIRECTORY config launch requirements resource
  DESTINATION share/${PROJECT_NAME} ${no_bytecode}
)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(node test/ros TIMEOUT 900)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
