perdix_library(warps
  SOURCES report.cpp sites.cpp survey.cpp warp_map.cpp
  USES perdix_format perdix_records perdix_streams perdix_terminal perdix_text)
