perdix_library(tokens
  SOURCES character_map.cpp compile.cpp detokenizer.cpp json.cpp normalizer.cpp recipe.cpp stop_filter.cpp strings.cpp
          table.cpp table_builder.cpp tiktoken.cpp tokenizer_json.cpp
  USES perdix_utf8 perdix_utf8proc nlohmann_json::nlohmann_json)
