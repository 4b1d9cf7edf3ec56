perdix_library(job
  SOURCES child.cpp control.cpp environment.cpp holder.cpp leftovers.cpp listener.cpp preload.cpp program.cpp pump.cpp recorder.cpp
    passthrough.cpp scanner.cpp supervisor.cpp termination.cpp tracker.cpp input_queue.cpp wrapper.cpp
  USES perdix_os perdix_streams perdix_records perdix_ring perdix_protocol perdix_producer perdix_text perdix_terminal)
target_compile_definitions(perdix_job PRIVATE PERDIX_VERSION="${PROJECT_VERSION}")
