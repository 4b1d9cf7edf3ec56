#include "producer/idle.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "os/process.hpp"
#include "producer/console.hpp"
#include "producer/core.hpp"
#include "producer/exit.hpp"

namespace perdix::producer {
namespace {

enum class Worker { busy, idle, closing };

std::atomic<Worker> worker = Worker::busy;
std::atomic<pid_t> watched_process = 0;  // A forked child has the handler, but not the thread.
sem_t terminated;
std::atomic<void (*)(int, siginfo_t*, void*)> programs_handler = nullptr;

void die_of_sigterm() {
  std::signal(SIGTERM, SIG_DFL);
  kill(getpid(), SIGTERM);
}

void on_sigterm(int /*signal*/) {
  Worker expected = Worker::idle;
  if (watched_process == getpid() && worker.compare_exchange_strong(expected, Worker::closing)) {
    sem_post(&terminated);
  } else {
    die_of_sigterm();
  }
}

void await_sigterm_and_close() {
  os::retry([] { return sem_wait(&terminated); });
  try {
    finish_kernels(Exit::failing);
    for (detail::ProducerCore* core : all_cores()) core->close();
  } catch (const std::exception& error) {
    warn(std::string("cannot close at SIGTERM: ") + error.what());
  }
}

void start_closer(void (*end_process)()) {
  sem_init(&terminated, 0, 0);
  os::background_thread("perdix-sigterm", [end_process] {
    await_sigterm_and_close();
    end_process();
  }).detach();
}

void on_any_senders_sigterm(int signal, siginfo_t* info, void* context) {
  if (watched_process == getpid() && info->si_pid == getppid()) {
    worker = Worker::closing;
    sem_post(&terminated);
  } else {
    programs_handler.load()(signal, info, context);
  }
}

void watch_sigterm() {
  worker = Worker::busy;
  struct sigaction action{};
  sigaction(SIGTERM, nullptr, &action);
  if (action.sa_handler != SIG_DFL && action.sa_handler != on_sigterm) return;
  start_closer(die_of_sigterm);
  action.sa_handler = on_sigterm;
  action.sa_flags = SA_RESTART;
  sigaction(SIGTERM, &action, nullptr);
}

}  // namespace

void set_idle(bool is_idle) {
  if (watched_process.exchange(getpid()) != getpid()) watch_sigterm();
  Worker expected = is_idle ? Worker::busy : Worker::idle;
  worker.compare_exchange_strong(expected, is_idle ? Worker::idle : Worker::busy);
  halt_if_terminated();
}

void halt_if_terminated() noexcept {
  while (worker == Worker::closing && watched_process == getpid()) pause();
}

void close_at_parents_sigterm() {
  struct sigaction action{};
  sigaction(SIGTERM, nullptr, &action);
  if ((action.sa_flags & SA_SIGINFO) == 0 || action.sa_sigaction == on_any_senders_sigterm) return;
  programs_handler = action.sa_sigaction;
  if (watched_process.exchange(getpid()) != getpid()) start_closer([] { _exit(0); });
  action.sa_sigaction = on_any_senders_sigterm;
  sigaction(SIGTERM, &action, nullptr);
}

}  // namespace perdix::producer
