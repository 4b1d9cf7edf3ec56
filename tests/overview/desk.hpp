#pragma once

#include <gmock/gmock.h>

#include "overview/overview.hpp"
#include "terminal/canvas.hpp"

namespace perdix::overview {

/// An overview with streams to write to, keys to press and a screen to read.
class Desk {
 public:
  static constexpr Time kStart = 1000 * kSecond;

  explicit Desk(Overview::Options options = {}, terminal::Size size = {80, 24})
      : overview(std::move(options), kStart), canvas(size) {}

  streams::Info add(const std::string& name, streams::Definition definition = {}) {
    definition.name = name;
    definition.opened = ++now;
    const streams::Info info{{++producers_, 0}, definition};
    keys_[name] = info.key;
    overview.board().add(info);
    return info;
  }

  /// Adds the stream if need be.
  streams::Key key(const std::string& name) { return keys_.contains(name) ? keys_[name] : add(name).key; }
  const Stream& stream(const std::string& name) { return *overview.board().find(key(name)); }

  void write(const std::string& name, std::string_view bytes, Level level = Level::info, Role role = Role::none) {
    const streams::Key to = key(name);
    overview.board().write(to, bytes, ++now, level, role);
    overview.board().flush();
  }

  /// Keys by their names in tmux.
  void press(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      rows();
      overview.press(terminal::parse_key(name).value(), ++now);
    }
  }

  void type(std::string_view text) {
    for (const char character : text) overview.press({static_cast<char32_t>(character)}, ++now);
  }

  std::vector<std::string> rows() {
    overview.refresh(now);
    canvas = terminal::Canvas(canvas.size());
    overview.draw(canvas, [](const streams::Info&, const terminal::Region&) { return false; });
    std::vector<std::string> all;
    all.reserve(static_cast<std::size_t>(canvas.size().rows));
    for (int row = 0; row < canvas.size().rows; ++row) all.push_back(canvas.text(row));
    return all;
  }

  /// The rows between the header and the keys, without the empty ones at the end.
  std::vector<std::string> body() {
    const std::vector<std::string> all = rows();
    std::vector<std::string> inner(all.begin() + 1, all.end() - 1);
    while (!inner.empty() && inner.back().empty()) inner.pop_back();
    return inner;
  }

  std::string screen() {
    std::string text;
    for (const std::string& row : rows()) text += row + '\n';
    return text;
  }

  /// Of the first cell of the first place that shows these ASCII words.
  text::Style style_of(std::string_view words) {
    rows();
    for (int row = 0; row < canvas.size().rows; ++row) {
      std::string bytes;
      for (int column = 0; column < canvas.size().columns; ++column) bytes += canvas.at(column, row).text[0];
      if (const std::size_t at = bytes.find(words); at != std::string::npos) {
        return canvas.at(static_cast<int>(at), row).style;
      }
    }
    ADD_FAILURE() << "the screen lacks " << words << ":\n" << screen();
    return {};
  }

  Overview overview;
  terminal::Canvas canvas;
  Time now = kStart;

 private:
  std::map<std::string, streams::Key> keys_;
  std::uint64_t producers_ = 0;
};

}  // namespace perdix::overview
