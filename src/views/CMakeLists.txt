perdix_library(views
  SOURCES actions.cpp colour_query.cpp copying.cpp presence.cpp scrollback_view.cpp showing.cpp
          board_follower.cpp console.cpp inline_view.cpp interleaver.cpp job_view.cpp kernel_follower.cpp
          kernel_output.cpp kernel_text.cpp keyboard.cpp overview_view.cpp picker.cpp pty_server.cpp screen_mender.cpp
          screen_reader.cpp tile_screens.cpp
  USES perdix_os perdix_streams perdix_records perdix_protocol perdix_client perdix_output perdix_text perdix_terminal
       perdix_overview perdix_job perdix_shell)
