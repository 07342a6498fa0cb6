// Which members each rule seats, and the grids that tune what a rule leaves out.
#pragma once

#include "src/rules/settings.hpp"

namespace bregot::detail {

/// One member alone.
Settings lone_member(RuleKind scheme, double forget, bool gradient);
Settings fixed_share_panel(const FixedShare& rule, bool gradient);
Settings ridge_panel(const Ridge& rule);
/// `gradient`, if given, leaves out the members that differ.
Settings automatic_panel(std::optional<bool> gradient, bool portfolio);

/// `mirror` or `tracking`, whose rate is to be tuned.
Settings tuned_panel(const Settings& rule);
/// Any other rule, as the only member of a panel that keeps a timetable.
Settings lagging_panel(const Settings& rule);

}  // namespace bregot::detail
