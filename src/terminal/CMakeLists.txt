perdix_library(terminal SOURCES canvas.cpp footer.cpp keys.cpp label.cpp merged_view.cpp painter.cpp USES perdix_text)
