# Apart from the rest, so that tests can link it.
perdix_library(bulk
  SOURCES bulk_transcriber.cpp render_pool.cpp rendering.cpp
  USES perdix_format perdix_os perdix_ring perdix_text)

# The bridge follows history in the same way.
perdix_library(subscription SOURCES subscription.cpp USES perdix_os perdix_streams perdix_protocol perdix_history)

perdix_program(perdix
  SOURCES archive.cpp attach.cpp bridge.cpp cat.cpp filter.cpp forgotten.cpp grep.cpp json.cpp json_printer.cpp
          last.cpp line_search.cpp listing.cpp ls.cpp main.cpp merger.cpp named_cursor.cpp outlet.cpp output.cpp pipe.cpp
          plain_printer.cpp pty.cpp pty_feed.cpp reading.cpp spool.cpp status.cpp stop.cpp tail.cpp
          text_printer.cpp tty.cpp values.cpp jobs/commands.cpp
  USES perdix_bulk perdix_os perdix_streams perdix_ring perdix_protocol perdix_producer perdix_text perdix_terminal
       perdix_flags perdix_history perdix_feed perdix_cursors perdix_warps perdix_cereal nlohmann_json::nlohmann_json
       perdix_subscription perdix_bridge_options)
target_compile_definitions(perdix PRIVATE PERDIX_VERSION="${PROJECT_VERSION}")

add_subdirectory(jobs)
add_subdirectory(view)
add_subdirectory(overview)
add_subdirectory(completion)
add_subdirectory(tmux)
