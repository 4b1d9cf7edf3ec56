perdix_library(job
  SOURCES answers.cpp child.cpp control.cpp environment.cpp holder.cpp input_queue.cpp leftovers.cpp listener.cpp
    notifications.cpp palette.cpp passthrough.cpp preload.cpp program.cpp pump.cpp recorder.cpp scanner.cpp supervisor.cpp
    termination.cpp viewers.cpp wrapper.cpp yank.cpp
  USES perdix_os perdix_streams perdix_records perdix_ring perdix_protocol perdix_producer perdix_text perdix_terminal)
target_compile_definitions(perdix_job PRIVATE PERDIX_VERSION="${PROJECT_VERSION}")
