perdix_program(perdix
  SOURCES attach.cpp cat.cpp filter.cpp json_printer.cpp ls.cpp main.cpp merger.cpp output.cpp pipe.cpp
          plain_printer.cpp pty.cpp reading.cpp status.cpp stop.cpp subscription.cpp tail.cpp text_printer.cpp tty.cpp
          values.cpp jobs/commands.cpp
  USES perdix_os perdix_streams perdix_ring perdix_protocol perdix_producer perdix_text perdix_terminal
       perdix_flags nlohmann_json::nlohmann_json)
target_compile_definitions(perdix PRIVATE PERDIX_VERSION="${PROJECT_VERSION}")

add_subdirectory(jobs)
add_subdirectory(view)
add_subdirectory(overview)
