#include "src/core/checkpoint/setting_fields.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "src/core/require.hpp"

namespace bregot::detail {
namespace {

bool is_setting(std::string_view name) {
  return name.starts_with("rule") || name.starts_with("options.");
}

const Field* field_of(const Fields& fields, std::string_view name) {
  const auto found = fields.find(name);
  return found == fields.end() ? nullptr : &found->second;
}

std::string show(const Field* field) {
  if (field == nullptr) return "left out";
  return std::visit(
      []<class T>(const T& values) -> std::string {
        if constexpr (std::is_same_v<T, std::string>) {
          return values;
        } else {
          constexpr std::size_t most = 6;
          if (values.empty()) return "left out";
          const auto front = std::span(values).first(std::min(values.size(), most));
          return fmt::format("{}{}", fmt::join(front, ", "), values.size() > most ? ", ..." : "");
        }
      },
      *field);
}

/// Whether `own` is `stored`, and then the same again for more problems.
bool goes_on(const Field* stored, const Field* own, Index stored_batch, Index batch) {
  const auto* before = std::get_if<std::vector<double>>(stored);
  const auto* now = std::get_if<std::vector<double>>(own);
  if (before == nullptr || now == nullptr || std::ssize(*before) % stored_batch != 0) return false;
  return std::ssize(*now) == std::ssize(*before) / stored_batch * batch &&
         std::equal(before->begin(), before->end(), now->begin());
}

}  // namespace

void require_same_settings(const Checkpoint& checkpoint, const Fields& own, Index size,
                           Index batch) {
  require(checkpoint.size() == size, "the checkpoint is for {} learners or features, not {}",
          checkpoint.size(), size);
  require(checkpoint.batch() <= batch, "the checkpoint has {} problems, more than the batch of {}",
          checkpoint.batch(), batch);
  const Fields& stored = CheckpointAccess::fields(checkpoint);
  const auto compare = [&](const std::string& name) {
    const Field* before = field_of(stored, name);
    const Field* now = field_of(own, name);
    if (before == nullptr || now == nullptr ? before == now : *before == *now) return;
    const bool by_problem = name == "options.prior" || name == "options.budgets" ||
                            name == "options.centre" || name == "rule.rate" ||
                            checkpoint.kind() != Checkpoint::Kind::aggregator;
    require(by_problem && goes_on(before, now, checkpoint.batch(), batch),
            "{} is {} in the checkpoint, but {} here", name.substr(name.find('.') + 1),
            show(before), show(now));
  };
  compare("rule");  // First, since another rule has other settings too.
  for (const Fields* side : {&stored, &own}) {
    for (const auto& entry : *side) {
      if (is_setting(entry.first)) compare(entry.first);
    }
  }
}

void require_backing(const Fields& fields, double numbers) {
  double held = 0;
  for (const auto& entry : fields) {
    held += static_cast<double>(
        std::visit([](const auto& values) { return values.size(); }, entry.second));
  }
  if (numbers > held) damaged("its state is smaller than its settings say");
}

}  // namespace bregot::detail
