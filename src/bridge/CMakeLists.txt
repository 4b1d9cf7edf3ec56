perdix_library(bridge_options SOURCES options.cpp USES perdix_os perdix_streams perdix_flags perdix_parcels)
perdix_library(bridge_pace SOURCES pace.cpp USES perdix_os)

# Debian has libnats only as a shared library, which is why this is a program of its own.
find_path(PERDIX_nats_INCLUDE nats/nats.h)
find_library(PERDIX_nats_LIBRARY nats)
if(PERDIX_nats_INCLUDE)
  file(STRINGS "${PERDIX_nats_INCLUDE}/nats/version.h" nats_version REGEX "define NATS_VERSION_STRING")
  string(REGEX MATCH "[0-9]+\\.[0-9]+" nats_version "${nats_version}")
endif()
if(NOT PERDIX_nats_LIBRARY OR NOT nats_version VERSION_GREATER_EQUAL 3.4)
  message(STATUS "perdix: libnats 3.4 or later was not found. Left out: perdix-bridge.")
  return()
endif()
add_library(perdix_nats INTERFACE IMPORTED GLOBAL)
target_include_directories(perdix_nats INTERFACE "${PERDIX_nats_INCLUDE}")
target_link_libraries(perdix_nats INTERFACE "${PERDIX_nats_LIBRARY}" Threads::Threads)

perdix_program(perdix-bridge
  SOURCES backlog.cpp cursor_saver.cpp connect.cpp credentials.cpp import_queue.cpp nats_link.cpp main.cpp publisher.cpp pull.cpp
          push.cpp receiver.cpp server_stream.cpp retry_loop.cpp tcp_socket.cpp
  USES perdix_bridge_options perdix_bridge_pace perdix_client perdix_parcels perdix_cursors perdix_history
       perdix_protocol perdix_flags perdix_streams perdix_os perdix_nats perdix_cereal nlohmann_json::nlohmann_json)
target_compile_definitions(perdix-bridge PRIVATE PERDIX_VERSION="${PROJECT_VERSION}")
