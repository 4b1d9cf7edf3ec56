perdix_library(terminal SOURCES footer.cpp label.cpp merged_view.cpp USES perdix_text)
