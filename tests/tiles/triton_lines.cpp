// Writes a kernel stream with no GPU. usage: triton-lines STREAM FORMAT TYPE, with the last two as in TritonCall.
// Each line of input is an element: its thread, its value's bits and its index.
#include <iostream>
#include <iterator>
#include <sstream>

#include "tiles/forged_gpu.hpp"
#include "tiles/triton_frames.hpp"

int main(int argc, char** argv) try {
  using namespace perdix;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const test::TritonCall call{arguments.at(1), arguments.at(2).at(0)};
  const test::Kernel kernel{1, {1, 1, 1}, {32, 1, 1}};
  test::ForgedGpu gpu(77, arguments.at(0));
  gpu.commit(call.definition_frame());
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    detail::u32 thread = 0;
    test::Element element{};
    words >> thread >> element.bits;
    element.index.assign(std::istream_iterator<detail::u32>(words), {});
    gpu.commit(call.frame(kernel, {}, thread, {element}));
  }
  gpu.end();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
