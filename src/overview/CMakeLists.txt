perdix_library(overview
  SOURCES alarm_view.cpp board.cpp chrome.cpp highlighter.cpp landmarks.cpp line_view.cpp lines.cpp list_view.cpp
          overview.cpp overview_draw.cpp overview_keys.cpp pager.cpp line_filter.cpp scrollback.cpp sparkline.cpp
          tile_view.cpp timeline.cpp trend.cpp wording.cpp
  USES perdix_format perdix_streams perdix_terminal perdix_text)
