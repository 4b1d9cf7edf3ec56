perdix_library(views
  SOURCES actions.cpp board_follower.cpp colour_query.cpp console.cpp copying.cpp inline_view.cpp interleaver.cpp
          job_view.cpp kernel_follower.cpp kernel_output.cpp kernel_text.cpp keyboard.cpp last_lines.cpp lookout.cpp overview_view.cpp
          picker.cpp presence.cpp pty_server.cpp screen_mender.cpp screen_reader.cpp scrollback_view.cpp showing.cpp
          tile_screens.cpp
  USES perdix_os perdix_streams perdix_records perdix_protocol perdix_client perdix_output perdix_text perdix_terminal
       perdix_overview perdix_job perdix_shell)
