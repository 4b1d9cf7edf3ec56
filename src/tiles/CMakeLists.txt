perdix_library(tiles
  SOURCES assembly.cpp collector.cpp drawing.cpp line_format.cpp npy.cpp prints.cpp tile.cpp
  USES perdix_format perdix_records perdix_streams)
