perdix_library(parcels
  SOURCES packer.cpp parcel.cpp parts.cpp upload.cpp
  USES perdix_os perdix_streams perdix_format perdix_records perdix_xxhash nlohmann_json::nlohmann_json)
