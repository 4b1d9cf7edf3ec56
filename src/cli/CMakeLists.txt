perdix_program(perdix
  SOURCES attach.cpp bridge.cpp cat.cpp command_names.cpp complete.cpp grep.cpp kill.cpp last.cpp ls.cpp main.cpp pipe.cpp pty.cpp rm.cpp
          run.cpp send.cpp shared_flags.cpp status.cpp stop.cpp tail.cpp tiles.cpp tmux_pick.cpp tmux_record.cpp
          tmux_segment.cpp wait.cpp export.cpp plot.cpp
  USES perdix_os perdix_streams perdix_protocol perdix_producer perdix_text perdix_terminal perdix_flags perdix_client
       perdix_cursors perdix_output perdix_views perdix_overview perdix_shell perdix_warps perdix_tiles perdix_job
       perdix_bridge_options perdix_reader perdix_metrics perdix_plot nlohmann_json::nlohmann_json)
target_compile_definitions(perdix PRIVATE PERDIX_VERSION="${PROJECT_VERSION}")
if(TARGET perdix_preload)
  add_dependencies(perdix perdix_preload perdix_capture)
endif()
