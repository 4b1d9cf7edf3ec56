perdix_library(metrics SOURCES csv.cpp sheet.cpp table.cpp USES perdix_format perdix_streams perdix_utf8)
# Apart, so that programs which only read do not link a terminal's libraries.
perdix_library(plot SOURCES axes.cpp curve.cpp legend.cpp notes.cpp panel.cpp plot.cpp
  USES perdix_metrics perdix_overview perdix_streams perdix_terminal perdix_text)
