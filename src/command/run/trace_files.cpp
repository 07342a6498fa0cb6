#include "run/trace_files.hpp"

#include <string_view>

#include "output/csv_cells.hpp"
#include "run/spending.hpp"

namespace bregot::command {

TraceFiles::TraceFiles(Outputs& outputs, const RunSettings& settings, const RoundReader& reader,
                       const SeriesSettings& model)
    : settings_(&settings), model_(&model) {
  const AggregatorOptions& options = model.options;
  const std::string keys =
      "round" + reader.carried_names() + (options.budgets.size() > 1 ? ",budget" : "");
  if (outputs.trace) {
    const bool point = options.levels.empty();
    wanted_ = {.mixture_loss = point,
               .forecasts = settings_->mixes_forecasts(),
               .draws = point && settings_->rule.traits().draws,
               .weights = point && !options.criteria.empty(),
               .intervals = !options.intervals.empty(),
               .corrections = options.debias};
    text_ = keys;
    for (const double level : options.levels) text_ += fmt::format(",forecast@{}", level);
    if (wanted_.draws) text_ += ",draw";
    if (wanted_.mixture_loss) text_ += ",mixture_loss";
    if (point && wanted_.forecasts) text_ += ",forecast";
    for (const double level : options.intervals) {
      text_ += fmt::format(",lower{0},upper{0}",
                           options.intervals.size() > 1 ? fmt::format("@{}", level) : "");
    }
    if (wanted_.corrections) text_ += ",correction";
    if (wanted_.weights) text_ += ",criterion";
    outputs.trace->write(text_ + '\n');
    trace_.emplace(*outputs.trace, reader.rearranges());
  }
  if (outputs.weights) {
    wanted_.weights = true;
    text_ = keys + (options.levels.empty() ? "" : ",level");
    order_ = reader.learners().table_order();
    for (const std::size_t learner : order_) append_name(text_, model_->learners[learner]);
    text_ += '\n';
    outputs.weights->write(text_);
    weights_.emplace(*outputs.weights, reader.rearranges());
  }
}

/// The trace's cells for one variant of one row.
template <Precision Real>
void TraceFiles::append_play(const SeriesTrace<Real>& played, std::size_t play) {
  const std::vector<std::string>& names = model_->learners;
  const std::vector<double>& criteria = model_->options.criteria;
  if (settings_->rule.traits().draws) {
    const Index draw = played.draws[play];
    append_name(text_, draw < 0 ? std::string_view() : names[static_cast<std::size_t>(draw)]);
  }
  append_number(text_, played.mixture_loss[play]);
  if (settings_->mixes_forecasts()) append_number(text_, played.forecasts[play]);
  const std::size_t intervals = model_->options.intervals.size();
  for (std::size_t end = play * intervals; end < (play + 1) * intervals; ++end) {
    append_number(text_, played.lower[end]);
    append_number(text_, played.upper[end]);
  }
  if (wanted_.corrections) append_number(text_, played.corrections[play]);
  if (criteria.empty()) return;
  append_number(text_, spend<Real>({&played.weights[play * names.size()], names.size()}, criteria));
}

template <Precision Real>
void TraceFiles::write(const Block<Real>& block, const SeriesTrace<Real>& played) {
  const std::vector<double>& budgets = model_->options.budgets;
  const std::vector<double>& levels = model_->options.levels;
  const auto variants = static_cast<std::size_t>(model_->options.batch);
  const auto write_rows = [&](RowWriter& file, std::size_t copies, const auto& append_cells) {
    for (std::size_t row = 0; row < block.lines.size(); ++row) {
      if (!block.unreported.empty() && block.unreported[row]) continue;
      text_.clear();
      for (std::size_t variant = 0; variant < copies; ++variant) {
        if (played.rounds[row] >= 0) text_ += std::to_string(played.rounds[row] + 1);
        text_ += block.carried[row];
        if (budgets.size() > 1) append_number(text_, budgets[variant]);
        append_cells(row * variants + variant);
        text_ += '\n';
      }
      file.add(block.lines[row], text_);
    }
    file.flush();
  };
  if (trace_ && levels.empty()) {
    write_rows(*trace_, variants, [&](std::size_t play) { append_play(played, play); });
  } else if (trace_) {
    write_rows(*trace_, 1, [&](std::size_t play) {
      for (const Real value : std::span(&played.forecasts[play], variants))
        append_number(text_, value);
    });
  }
  if (!weights_) return;
  write_rows(*weights_, variants, [&](std::size_t play) {
    if (!levels.empty()) append_number(text_, levels[play % variants]);
    const Real* weights = &played.weights[play * order_.size()];
    for (const std::size_t learner : order_) append_number(text_, weights[learner]);
  });
}

void TraceFiles::finish() {
  if (trace_) trace_->release();
  if (weights_) weights_->release();
}

template void TraceFiles::write(const Block<float>&, const SeriesTrace<float>&);
template void TraceFiles::write(const Block<double>&, const SeriesTrace<double>&);

}  // namespace bregot::command
