target_sources(perdix PRIVATE console.cpp job_view.cpp screen_mender.cpp screen_printer.cpp screen_reader.cpp)
