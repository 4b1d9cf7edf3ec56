# All that needs no CUDA and no command line, so that the tests can link it.
perdix_library(bench
  SOURCES groups/bridge.cpp groups/capture.cpp groups/curves.cpp groups/daemon.cpp groups/ended.cpp
          groups/logging.cpp groups/logs.cpp
          groups/pipe.cpp groups/printf.cpp groups/python.cpp groups/ring.cpp groups/scale.cpp groups/terminal.cpp
          harness/baselines.cpp harness/checker.cpp harness/child.cpp harness/command.cpp harness/crowd.cpp
          harness/daemon.cpp harness/feed.cpp harness/host_source.cpp harness/job.cpp harness/json.cpp harness/peer.cpp
          harness/peer_main.cpp harness/piping.cpp harness/printed_lines.cpp harness/remote.cpp harness/report.cpp
          harness/run.cpp harness/spdlog_baseline.cpp harness/stage.cpp harness/supervisor.cpp harness/table.cpp
          harness/viewer.cpp
  USES perdix_writer perdix_producer perdix_parcels perdix_protocol perdix_records perdix_ring perdix_os fmt::fmt-header-only
       nlohmann_json::nlohmann_json perdix_spdlog Threads::Threads)
set_source_files_properties(harness/spdlog_baseline.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

perdix_program(perdix-bench SOURCES main.cpp options.cpp USES perdix_bench perdix_os CLI11::CLI11)
set_source_files_properties(options.cpp PROPERTIES COMPILE_DEFINITIONS PERDIX_VERSION="${PROJECT_VERSION}")
if(PERDIX_HAS_CUDA)
  target_sources(perdix-bench PRIVATE
    groups/cost.cpp groups/placement.cpp groups/queue.cpp groups/streaming.cpp harness/gpu_with_cuda.cpp
    harness/kernels.cu)
  target_link_libraries(perdix-bench PRIVATE perdix_writer perdix_records perdix_ring perdix_device fmt::fmt-header-only)
  perdix_program(perdix-bench-printer SOURCES harness/printer.cu)
  add_dependencies(perdix-bench perdix-bench-printer perdix_preload)
else()
  target_sources(perdix-bench PRIVATE groups/without_cuda.cpp harness/gpu_without_cuda.cpp)
endif()

if(TARGET perdix-bridge)
  perdix_program(perdix-bench-publisher SOURCES harness/bare_publisher.cpp USES perdix_nats perdix_os)
  add_dependencies(perdix-bench perdix-bench-publisher perdix-bridge)
endif()

# Beside the package, which the scripts import.
foreach(script groups/decode_loop.py groups/print_loop.py groups/train_loop.py groups/watch_loop.py
               ../examples/gpt2_loop.py)
  configure_file(${script} "${PROJECT_BINARY_DIR}/python/" COPYONLY)
endforeach()

# These are slow to optimise, and nothing that they do is timed.
set_source_files_properties(harness/json.cpp options.cpp harness/table.cpp PROPERTIES COMPILE_OPTIONS -O0)
