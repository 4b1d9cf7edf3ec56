perdix_test(streams SOURCES earliest_test.cpp json_test.cpp name_test.cpp USES perdix_streams nlohmann_json::nlohmann_json)
