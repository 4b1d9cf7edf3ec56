perdix_library(protocol
  SOURCES channel.cpp confinement.cpp dial.cpp instance.cpp messages.cpp job_connection.cpp
  USES perdix_os perdix_streams nlohmann_json::nlohmann_json)
