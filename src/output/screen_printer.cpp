#include "output/printer.hpp"

#include "output/output.hpp"
#include "terminal/job_screen.hpp"

namespace perdix::output {
namespace {

class ScreenPrinter : public Printer {
 public:
  void add(std::size_t /*stream*/, const streams::Info& info) override {
    if (!name_.empty())
      throw Error("--screen shows one job, but '" + name_ + "' and '" + info.title() + "' both match");
    name_ = info.title();
    if (info.definition.job == streams::Job::terminal) return;
    throw Error("'" + name_ + "' has no screen, since it is not a job on a terminal; --plain gives its transcript");
  }

  void record(std::size_t /*stream*/, const records::Record& record) override { screen_.feed(record.text); }
  void checkpoint(std::size_t /*stream*/, const streams::Checkpoint& checkpoint) override {
    screen_.checkpoint(checkpoint);
  }

  void gap(std::size_t /*stream*/, const streams::Gap& gap) override {
    screen_.gap();
    complain(name_ + ": " + streams::describe(gap));
  }

  void end(std::size_t /*stream*/, const streams::Ending& ending) override {
    if (ending.lost || !ending.reason.empty()) complain(name_ + ": " + streams::describe(ending));
  }

  void finish() override { print(screen_.text()); }

 private:
  std::string name_;
  terminal::JobScreen screen_;
};

}  // namespace

std::unique_ptr<Printer> make_screen_printer() { return std::make_unique<ScreenPrinter>(); }

}  // namespace perdix::output
