perdix_library(terminal
  SOURCES canvas.cpp footer.cpp job_screen.cpp keys.cpp links.cpp label.cpp merged_view.cpp painter.cpp screen.cpp screen_grid.cpp
          screen_vterm.cpp
  USES perdix_text perdix_libvterm)
