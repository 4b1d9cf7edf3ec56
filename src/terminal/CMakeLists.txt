perdix_library(terminal
  SOURCES canvas.cpp footer.cpp grid.cpp grid_resize.cpp job_screen.cpp keys.cpp label.cpp links.cpp merged_view.cpp
          painter.cpp row.cpp screen.cpp screen_edits.cpp screen_moves.cpp screen_setting.cpp screen_unsized.cpp
          transcriber.cpp transcriber_lines.cpp
  USES perdix_streams perdix_text)
