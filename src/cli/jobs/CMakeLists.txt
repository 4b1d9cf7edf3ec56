target_sources(perdix PRIVATE
  common.cpp inline_view.cpp keyboard.cpp kill.cpp rm.cpp run.cpp send.cpp wait.cpp wait_for.cpp)
target_link_libraries(perdix PRIVATE perdix_job)
