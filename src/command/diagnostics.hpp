// How the command tells its user about trouble.
#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>

namespace bregot::command {

/// Bad usage or input, which ends the command with status 2.
class InputError : public std::runtime_error {
 public:
  template <class... Values>
  explicit InputError(fmt::format_string<Values...> format, Values&&... values)
      : std::runtime_error(fmt::format(format, std::forward<Values>(values)...)) {}
};

/// Replaces the line that a terminal shows of a long run; an empty text removes it.
inline void show_status(const std::string& text) {
  static std::size_t shown = 0;
  if (shown + text.size() == 0) return;
  std::fprintf(stderr, "\r%-*s\r", static_cast<int>(shown), text.c_str());
  shown = text.size();
}

/// Keeps notes back while it lives, for a pass over a table that is read again.
struct Hush {
  static inline bool on = false;

  Hush() { on = true; }
  Hush(const Hush&) = delete;
  Hush& operator=(const Hush&) = delete;
  ~Hush() { on = false; }
};

/// A command that starts over would say the same again.
inline bool is_new_note(const std::string& text) {
  static std::set<std::string> said;
  return said.insert(text).second;
}

/// Says on standard error how something in the input was taken, so that no guess is silent.
template <class... Values>
void note(fmt::format_string<Values...> format, Values&&... values) {
  if (Hush::on) return;
  const auto text = fmt::format(format, std::forward<Values>(values)...);
  if (!is_new_note(text)) return;
  show_status("");
  std::fprintf(stderr, "bregot: note: %s\n", text.c_str());
}

}  // namespace bregot::command
