#pragma once

#include <perdix/device/cuda_stream.hpp>

namespace perdix::test {

/// What `work` queues on `stream`. The capture's mode fails any wait or allocation, in any thread.
class Graph {
 public:
  template <class Work>
  Graph(const CudaStream& stream, const Work& work) : stream_(stream) {
    detail::check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal), "cudaStreamBeginCapture");
    work();
    detail::check(cudaStreamEndCapture(stream.get(), &graph_), "cudaStreamEndCapture");
    detail::check(cudaGraphInstantiate(&executable_, graph_, 0), "cudaGraphInstantiate");
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() {
    cudaGraphExecDestroy(executable_);
    cudaGraphDestroy(graph_);
  }

  void replay(int times = 1) const {
    for (int i = 0; i < times; ++i) detail::check(cudaGraphLaunch(executable_, stream_.get()), "cudaGraphLaunch");
  }

 private:
  CudaStreamView stream_;
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace perdix::test
