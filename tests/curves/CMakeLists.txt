perdix_test(curves SOURCES csv_test.cpp plot_test.cpp table_test.cpp
  USES perdix_plot perdix_metrics perdix_streams perdix_terminal perdix_text perdix_utf8)
perdix_system_test(curve-commands SOURCES commands_test.cpp USES perdix::perdix perdix_protocol perdix_records perdix_ring)
