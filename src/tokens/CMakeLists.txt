perdix_library(tokens
  SOURCES compile.cpp decoder.cpp json.cpp recipe.cpp stop_filter.cpp table.cpp table_builder.cpp tiktoken.cpp
          tokenizer_json.cpp
  USES perdix_utf8 nlohmann_json::nlohmann_json)
