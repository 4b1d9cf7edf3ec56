// The benchmarks, in the groups that the command line selects. A new one is a function, and a line in kGroups.
#pragma once

#include <array>

#include "bench/harness/run.hpp"

namespace perdix::bench {

void measure_ring(Run& run);
void measure_latency(Run& run);
void measure_queue(Run& run);
void measure_placement(Run& run);
void measure_product(Run& run);
void measure_streaming(Run& run);
void measure_silence(Run& run);
void measure_history(Run& run);
void measure_client(Run& run);
void measure_pipe(Run& run);
void measure_logs(Run& run);
void measure_logging(Run& run);
void measure_curves(Run& run);
void measure_printf(Run& run);
void measure_decode(Run& run);
void measure_print(Run& run);
void measure_watch(Run& run);
void measure_capture(Run& run);
void measure_flood(Run& run);
void measure_echo(Run& run);
void measure_attach(Run& run);
void measure_idle(Run& run);
void measure_crowd(Run& run);
void measure_retained(Run& run);
void measure_ended(Run& run);
void measure_bridge(Run& run);

struct Group {
  const char* name;
  const char* description;
  void (*measure)(Run&);
  const char* only_if_named_as = nullptr;  // Why a full run leaves it out unless it is asked for.
  bool is_in_quick_runs = true;
};

inline constexpr std::array kGroups{
    Group{"ring", "records through one ring to a checking reader", measure_ring},
    Group{"latency", "a flag out and a record back, beside the bare round trip", measure_latency},
    Group{"queue", "values from a kernel through a sharded Queue", measure_queue},
    Group{"placement", "one call, a burst and the relay, with the ring in host or in device memory", measure_placement},
    Group{"product", "a tiled matrix product with a record for each block, with its level off, and with none",
          measure_product},
    Group{"silence", "the CPU time of a silent GPU producer, and its first record", measure_silence},
    Group{"history", "records through perdixd into history", measure_history},
    Group{"client", "records through perdixd to a checking client: rate and latency", measure_client},
    Group{"pipe", "perdix pipe, perdix cat --raw, and perdixd's memory", measure_pipe},
    Group{"logs", "ordinary logs through pipe, cat and grep, beside cat and GNU grep", measure_logs},
    Group{"logging", "one host thread's formatted lines, beside spdlog's asynchronous logger", measure_logging},
    Group{"curves", "plot and export of a million steps, beside a tenth of them", measure_curves},
    Group{"printf", "a kernel's million lines into history and into a file, beside device printf", measure_printf},
    // After `printf`, which cannot enlarge its FIFO once a kernel that calls printf has run.
    Group{"streaming", "a streaming kernel whose check never fires, beside printf and no check", measure_streaming},
    Group{"decode", "what an emit adds to a step of GPT-2's decode loop, beside .item() and a copy", measure_decode,
          "it needs PyTorch and a tokenizer", false},
    Group{"print", "Python's print of a loss, alone and in a training step, beside .item() and a copy", measure_print,
          "it needs PyTorch", false},
    Group{"watch", "perdix.watch on GPT-2, beside hooks that synchronize and anomaly mode; and perdix.stats",
          measure_watch, "it needs PyTorch and transformers", false},
    Group{"capture", "an unchanged program's printf, and PyTorch's training, with and without run --kernels",
          measure_capture, "it starts PyTorch many times", false},
    Group{"flood", "a job's flood with a viewer attached, beside a bare terminal, tmux and dtach", measure_flood},
    Group{"echo", "a key to its echo, beside the same", measure_echo},
    Group{"attach", "attaching to a job with a long history", measure_attach},
    Group{"idle", "the wake-ups and memory of idle jobs", measure_idle},
    Group{"crowd", "10,000 streams, 500 producers and 200 clients at once, beside a tenth of each", measure_crowd},
    Group{"retained", "start-up, ls, tail and memory with 10 GiB of history, beside 1 GiB", measure_retained,
          "it needs 13 GiB of disk"},
    Group{"ended", "a job beside commands on 100,000 ended streams, and followers' memory up to 1,000,000",
          measure_ended, "it takes over ten minutes on two cores"},
    Group{"bridge", "push and pull through nats-server, beside a bare JetStream publisher", measure_bridge},
};

}  // namespace perdix::bench
