#include "job/viewers.hpp"

#include <algorithm>
#include <utility>

#include "os/files.hpp"
#include "protocol/instance.hpp"
#include "terminal/keys.hpp"

namespace perdix::job {

using namespace std::chrono_literals;

namespace {

// Enough for a round trip over a slow ssh.
constexpr auto kPatience = 500ms;
// The redrawing of a prompt, in a few writes. Whatever is more comes through history alone.
constexpr std::size_t kMaxEchoBytes = 2048;
constexpr int kEchoesForAKey = 4;
constexpr std::size_t kMaxRememberedBytes = 16384;

Palette::Colours recall_colours() try {
  const std::string file = os::read_file(protocol::Instance::from_environment().colours(), kMaxRememberedBytes);
  Palette::Colours colours;
  for (std::string_view rest = file; !rest.empty(); rest = text::skip_fields(rest, '\n', 1)) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    colours.emplace(line.substr(0, line.find(' ')), text::skip_fields(line, ' ', 1));
  }
  return colours;
} catch (const Error&) {
  return {};  // No terminal has told any yet.
}

void remember_colours(const Palette::Colours& colours) try {
  std::string file;
  for (const auto& [name, colour] : colours) file.append(name).append(" ").append(colour).append("\n");
  os::replace_file(protocol::Instance::from_environment().colours(), file);
} catch (const Error&) {
  return;  // Later jobs start with the default ones.
}

}  // namespace

Viewers::Viewers(Control& control, Scanner& scanner, const Launcher& launcher)
    : control_(control), scanner_(scanner), expects_one_(launcher.will_view), palette_(launcher.palette) {}

Viewers::Viewer* Viewers::find(PeerId peer) {
  const auto found = std::ranges::find(viewers_, peer, &Viewer::peer);
  return found != viewers_.end() ? &*found : nullptr;
}

void Viewers::activate(PeerId peer) {
  viewers_.splice(viewers_.begin(), viewers_, std::ranges::find(viewers_, peer, &Viewer::peer));
}

void Viewers::on_resize(PeerId peer, terminal::Size size) {
  if (find(peer) == nullptr) {
    viewers_.push_front({peer, size});
    has_new_viewer_ = true;
    expects_one_ = false;
  }
  activate(peer);
  viewers_.front().size = size;
  echoes_left_ = 0;
}

void Viewers::on_keys(PeerId peer) {
  if (find(peer) == nullptr) return;
  activate(peer);
  echoes_left_ = kEchoesForAKey;
}

void Viewers::on_focus(PeerId peer, bool has_focus) {
  if (Viewer* viewer = find(peer)) viewer->has_focus = has_focus;
}

void Viewers::on_colours(PeerId peer, const Palette::Colours& colours) {
  Viewer* viewer = find(peer);
  if (viewer == nullptr) return;
  viewer->owes_colours = false;
  if (asked_ == peer || !colours_due_) supply_colours(colours);
}

void Viewers::on_leave(PeerId peer) {
  viewers_.remove_if([peer](const Viewer& viewer) { return viewer.peer == peer; });
  if (asked_ == peer) supply_colours({});
}

std::optional<terminal::Size> Viewers::size() const {
  return viewers_.empty() ? std::nullopt : std::optional(viewers_.front().size);
}

bool Viewers::is_echo(std::string_view bytes) const {
  return echoes_left_ != 0 && !viewers_.empty() && !bytes.empty() && bytes.size() <= kMaxEchoBytes;
}

void Viewers::echo(detail::u64 at, std::string_view bytes) {
  if (bytes.empty()) return;
  const terminal::Size size = scanner_.size();
  const bool is_sent =
      is_echo(bytes) && control_.offer(viewers_.front().peer, protocol::Echo{{at, size.columns, size.rows}, bytes});
  echoes_left_ = is_sent ? echoes_left_ - 1 : 0;
}

void Viewers::serve_yanks() {
  if (std::string yank = scanner_.take_yanks(); !yank.empty()) {
    const auto shared = std::make_shared<const std::string>(std::move(yank));
    for (Viewer& viewer : viewers_) viewer.yank = shared;
  }
  for (Viewer& viewer : viewers_) {
    if (viewer.yank && control_.offer(viewer.peer, protocol::Yank{*viewer.yank})) viewer.yank.reset();
  }
}

/// A job that no viewer has told gets the colours that the user's terminal last told any job.
void Viewers::supply_colours(const Palette::Colours& told) {
  if (palette_.learnt().empty()) palette_.learn(recall_colours());
  if (palette_.learn(told)) remember_colours(palette_.learnt());
  scanner_.answers().supply(palette_);
  colours_due_.reset();
  asked_ = 0;
}

void Viewers::serve_colours() {
  Answers& answers = scanner_.answers();
  if (colours_due_ && os::Clock::now() >= *colours_due_) {
    expects_one_ = false;
    answers.ask_for_colours();
    supply_colours({});
  }
  // A new viewer may have another theme.
  const bool is_wanted =
      (std::exchange(has_new_viewer_, false) && answers.cares_for_colours()) || answers.waits_for_colours();
  if (!is_wanted || asked_ != 0) return;
  if (!colours_due_) colours_due_ = os::Clock::now() + kPatience;
  if (expects_one_) return;
  const protocol::AskColours question{answers.ask_for_colours()};
  // One that has let the time run out is not waited for again until it has answered.
  if (viewers_.empty() || viewers_.front().owes_colours || !control_.offer(viewers_.front().peer, question))
    return supply_colours({});
  viewers_.front().owes_colours = true;
  asked_ = viewers_.front().peer;
}

std::string Viewers::focus_event() {
  if (scanner_.take_focus_request()) {
    told_focus_.reset();
    focus_due_ = os::Clock::now() + kPatience;
  }
  const bool is_wanted = scanner_.modes().has(text::Modes::kFocusEvents);
  for (Viewer& viewer : viewers_) {
    if (viewer.reports_focus == is_wanted || !control_.offer(viewer.peer, protocol::WantsFocus{is_wanted})) continue;
    viewer.reports_focus = is_wanted;
    viewer.has_focus.reset();
  }
  if (!is_wanted) {
    focus_due_.reset();
    return {};
  }
  const bool has_focus = std::ranges::any_of(viewers_, [](const Viewer& each) { return each.has_focus == true; });
  const bool is_known =
      has_focus ||
      (!expects_one_ && std::ranges::all_of(viewers_, [](const Viewer& each) { return each.has_focus.has_value(); }));
  if (!is_known && focus_due_ && os::Clock::now() < *focus_due_) return {};
  focus_due_.reset();
  if (std::exchange(told_focus_, has_focus) == has_focus) return {};
  return std::string(has_focus ? terminal::kFocusIn : terminal::kFocusOut);
}

std::string Viewers::serve() {
  serve_yanks();
  serve_colours();
  return scanner_.answers().take() + focus_event();
}

void Viewers::finish() {
  const auto deadline = os::Clock::now() + kPatience;
  for (serve_yanks(); control_.has_unsent() && os::Clock::now() < deadline; serve_yanks()) {
    control_.serve({}, deadline - os::Clock::now());
  }
}

os::Timeout Viewers::timeout() const {
  os::Timeout timeout;
  for (const auto& due : {colours_due_, focus_due_}) {
    if (due) timeout = os::sooner(timeout, std::max(*due - os::Clock::now(), 0ns));
  }
  return timeout;
}

}  // namespace perdix::job
