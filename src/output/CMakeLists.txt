perdix_library(output
  SOURCES filter.cpp first_match.cpp json.cpp json_printer.cpp last_lines.cpp line_search.cpp live_search.cpp
          named_cursor.cpp open_colours.cpp outlet.cpp output.cpp plain_printer.cpp reading.cpp screen_printer.cpp spool.cpp stored_lines.cpp
          text_printer.cpp transcript.cpp tty.cpp
  USES perdix_os perdix_streams perdix_records perdix_client perdix_cursors perdix_text perdix_terminal perdix_cereal
       perdix_format nlohmann_json::nlohmann_json)
