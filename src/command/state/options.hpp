// The options that a state remembers.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "options/flags.hpp"

namespace bregot::command {

/// Names and values, as they were typed.
using KeptOptions = std::vector<std::pair<std::string, std::string>>;

/// For a state that is `resumed`, fills `given` with what it leaves out, and throws if it says
/// otherwise than `kept`. For a new one, fills `kept`. `state` is the file, for errors.
void recall(RunArguments& given, KeptOptions& kept, bool resumed, const std::string& state);
void recall(FitArguments& given, KeptOptions& kept, bool resumed, const std::string& state);

/// Whether any of them that was given says what the rule or its options are.
bool describes_model(const std::vector<Flag>& flags);

/// As on a command line.
std::string spelled(const KeptOptions& kept);

}  // namespace bregot::command
