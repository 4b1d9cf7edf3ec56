perdix_library(ring
  SOURCES annex.cpp assembler.cpp control.cpp definitions.cpp formats.cpp frame.cpp ledger.cpp overflow_formats.cpp
          pages.cpp poller.cpp frame_reader.cpp relay.cpp ring_set.cpp value_reader.cpp
  USES perdix_os perdix_format perdix_tokens)
# Or position-independent code could not inline the calls that each frame goes through.
target_compile_options(perdix_ring PRIVATE -fno-semantic-interposition)
