#include "fit/rows.hpp"

#include <algorithm>
#include <utility>

#include "state/stop.hpp"
#include "text.hpp"

namespace bregot::command {

RowReader::RowReader(const FitSettings& settings, StateFile* state)
    : table_(settings.table, Totals::skip),
      columns_(state != nullptr
                   ? state->assign(table_, settings.target, settings.ignored, Subject::feature,
                                   std::nullopt)
                   : assign_columns(table_, settings.target, settings.ignored, Subject::feature)),
      codes_(table_, columns_, columns_.inputs),
      target_(table_.column_named(settings.target, "--target")),
      single_precision_(settings.single_precision),
      traced_(settings.trace_path.has_value()),
      charted_(settings.charted),
      features_(columns_.inputs.size()) {
  std::vector<std::size_t> numbers = columns_.inputs;
  if (settings.classifies()) {
    labels_.emplace(settings);
  } else {
    numbers.push_back(target_);
  }
  table_.settle_decimal(numbers);
  if (state == nullptr) return;
  RowShape shape{numbers, {}, columns_.carried, target_};
  if (labels_) shape.words = {target_};
  repeats_.emplace(state->watch(table_, settings, std::move(shape)));
}

void RowReader::visit_state(detail::ListVisitor& lists) {
  lists("rounds", rounds_);
  lists("features", features_);
  lists.require(features_.size() == columns_.inputs.size());
  if (labels_) lists("labels", *labels_);
  for (std::size_t feature = 0; feature < features_.size(); ++feature) {
    codes_.add_range(feature, features_[feature].low, features_[feature].high);
  }
}

std::vector<std::string> RowReader::names() const {
  std::vector<std::string> names;
  names.reserve(columns_.inputs.size());
  for (const std::size_t column : columns_.inputs) names.push_back(table_.names()[column]);
  return names;
}

bool RowReader::read(RowBlock& block, std::size_t most) {
  block.first_round = rounds_;
  block.lines.clear();
  block.features.clear();
  block.targets.clear();
  block.carried.clear();
  block.labels.clear();
  while (block.rounds() < most && next_unless_stopped(table_)) append_round(block);
  codes_.add(block.lines, block.features, block.targets);
  if (block.rounds() == 0) finish();
  return block.rounds() > 0;
}

void RowReader::append_round(RowBlock& block) {
  any_row_ = true;
  if (repeats_ && repeats_->skips(table_, 0)) return;
  if (content_of(table_.cell(target_)) == Content::missing) {
    if (skipped_++ == 0) first_skipped_line_ = table_.line();
    return;
  }
  for (std::size_t feature = 0; feature < features_.size(); ++feature) {
    features_[feature].add(block.features.emplace_back(number(columns_.inputs[feature])));
  }
  block.targets.push_back(target());
  check_labels(table_, columns_);
  if (traced_) block.carried.add(table_, columns_.carried);
  if (charted_) block.labels.push_back(label_of(table_, columns_.carried));
  block.lines.push_back(table_.line());
  ++rounds_;
}

double RowReader::target() {
  if (labels_) return labels_->read(table_, target_);
  const std::string_view cell = table_.cell(target_);
  if (rounds_ == 0 && content_of(cell) == Content::text && !is_decorated_number(cell)) {
    throw table_.error(target_,
                       quote(cell) + " is not a number; for labels, give --loss hinge or logistic");
  }
  return number(target_);
}

double RowReader::number(std::size_t column) {
  const double value = table_.number(column);
  if (single_precision_) require_float(table_, column, value);
  return value;
}

void RowReader::finish() {
  codes_.finish();
  const std::string& source = table_.source();
  if (repeats_) repeats_->finish(table_);
  if (rounds_ == 0) give_up_if_stopped();
  if (stop_signal() != 0) return;
  if (!any_row_) throw InputError("{} has no rows below its header", source);
  if (rounds_ == 0) throw InputError("{}: no row has a target in {}", source, quote(target_name()));
  if (std::ranges::all_of(features_,
                          [](const ColumnTotals& totals) { return totals.count == 0; })) {
    throw InputError("{}: no feature has a number in any row that has a target", source);
  }
  if (skipped_ == 0) return;
  note("{}: the target is missing, so the row is skipped{}",
       table_.place(first_skipped_line_, target_),
       skipped_ == 1 ? "" : ", like " + counted(skipped_ - 1, "later one"));
}

std::string RowReader::place(std::size_t line, Index feature) const {
  if (feature < 0 || feature >= std::ssize(features_)) return table_.place(line);
  return table_.place(line, columns_.inputs[static_cast<std::size_t>(feature)]);
}

}  // namespace bregot::command
