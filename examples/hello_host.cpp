#include <cmath>
#include <iostream>
#include <perdix/perdix.hpp>
#include <vector>

int main() try {
  perdix::Producer producer;
  const perdix::Stream stream = producer.open("hello");
  const perdix::Writer out = stream.writer();
  const std::vector rows{1.0F, NAN, 3.0F, NAN};
  stream.write("checking 4 rows\n");
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (!std::isfinite(rows[row])) PERDIX_WARNING(out, "row %zu is %f\n", row, rows[row]);
  }
  return producer.close() ? 0 : 1;  // `perdix cat hello` shows what was written.
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
