perdix_library(protocol
  SOURCES channel.cpp dial.cpp instance.cpp messages.cpp remote.cpp
  USES perdix_os perdix_streams nlohmann_json::nlohmann_json)
set_source_files_properties(dial.cpp PROPERTIES
  COMPILE_DEFINITIONS PERDIX_BUILT_DAEMON="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/perdixd")
