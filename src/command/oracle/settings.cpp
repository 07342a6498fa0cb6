#include "oracle/settings.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "options/values.hpp"

namespace bregot::command {
namespace {

// In the order of OracleKind.
constexpr std::array<std::string_view, 4> kinds{"expert", "convex", "linear", "switches:"};

void set_kind(std::string_view text, OracleSettings& settings) {
  const bool path = text.starts_with(kinds.back());
  const auto* found = std::ranges::find(kinds, path ? kinds.back() : text);
  if (found == kinds.end()) {
    throw InputError("--kind must be expert, convex, linear or switches:M, not {}", quote(text));
  }
  settings.kind = static_cast<OracleKind>(found - kinds.begin());
  if (path) {
    settings.switches =
        whole_number<Index>("M in --kind switches:M", text.substr(found->size()), 0);
  }
}

void set_loss(const OracleArguments& given, OracleSettings& settings) {
  settings.target = given.target;
  if (given.target || given.loss) settings.loss = parse_named<Loss>("--loss", given.loss);
  if (settings.has_wealth()) {
    refuse_unused("--target", given.target.has_value(),
                  "under the log-wealth loss, which has none");
  } else {
    refuse_unused("--loss", given.loss && !given.target,
                  "without --target, since the table then holds losses");
  }
  if (settings.kind == OracleKind::linear && (!settings.loss || settings.has_wealth())) {
    throw InputError("--kind linear has no best weights {}; give {}--kind convex",
                     settings.loss ? "under log-wealth, which grows with them without bound"
                                   : "for a table of losses, whose total falls without bound",
                     settings.loss ? "" : "--target, or ");
  }
}

}  // namespace

std::string OracleSettings::kind_name() const {
  const std::string name(kinds.at(static_cast<std::size_t>(kind)));
  return kind == OracleKind::switches ? name + std::to_string(switches) : name;
}

OracleSettings make_settings(const OracleArguments& given) {
  OracleSettings settings;
  set_common(given, settings);
  set_kind(given.kind.value_or("convex"), settings);
  set_loss(given, settings);
  if (settings.device == Device::cuda) note("the oracles run on the CPU, also with --device cuda");
  if (settings.single_precision) note("the oracles compute in f64, also with --precision f32");
  settings.device = Device::cpu;
  settings.single_precision = false;
  return settings;
}

}  // namespace bregot::command
