#include "run/trace_files.hpp"

#include <string_view>

#include "output/csv_cells.hpp"
#include "run/spending.hpp"

namespace bregot::command {

TraceFiles::TraceFiles(const RunSettings& settings) : settings_(&settings) {
  std::vector<NamedPath> inputs = {{"the table", settings.table.path}};
  if (settings.learners) inputs.push_back({"--learners", settings.learners->file.path});
  if (settings.cost_matrix) inputs.push_back({"--cost-matrix", settings.cost_matrix->path});
  if (settings.awake) inputs.push_back({"--awake", settings.awake->path});
  std::vector<NamedPath> outputs = settings.outputs();
  if (settings.weights_path) outputs.push_back({"--weights", *settings.weights_path});
  require_separate(inputs, outputs);

  if (settings.trace_path) trace_.emplace(*settings.trace_path);
  if (settings.weights_path) weights_.emplace(*settings.weights_path);
}

bool TraceFiles::uses_standard_output() const {
  return (trace_ && trace_->is_standard_output()) || (weights_ && weights_->is_standard_output());
}

Wanted TraceFiles::start(const RoundReader& reader, const Model& model) {
  learners_ = &reader.learners();
  model_ = &model;
  const AggregatorOptions& options = model.options;
  const std::string keys =
      "round" + reader.carried_names() + (options.budgets.size() > 1 ? ",budget" : "");
  Wanted wanted;
  if (trace_) {
    const bool point = options.levels.empty();
    wanted = {.losses = point,
              .forecasts = settings_->mixes_forecasts(),
              .draws = point && settings_->rule.traits().draws,
              .weights = point && !options.criteria.empty()};
    text_ = keys;
    for (const double level : options.levels) text_ += fmt::format(",forecast@{}", level);
    if (wanted.draws) text_ += ",draw";
    if (wanted.losses) text_ += ",mixture_loss";
    if (point && wanted.forecasts) text_ += ",forecast";
    if (wanted.weights) text_ += ",criterion";
    trace_->write(text_ + '\n');
  }
  if (weights_) {
    wanted.weights = true;
    text_ = keys + (options.levels.empty() ? "" : ",level");
    order_ = learners_->table_order();
    for (const std::size_t learner : order_) append_name(text_, learners_->names[learner]);
    text_ += '\n';
    weights_->write(text_);
  }
  return wanted;
}

/// The trace's cells for one variant of one row.
template <Precision Real>
void TraceFiles::append_play(const Played<Real>& played, std::size_t play) {
  const std::vector<std::string>& names = learners_->names;
  const std::vector<double>& criteria = model_->options.criteria;
  if (settings_->rule.traits().draws) {
    const Index draw = played.draws[play];
    append_name(text_, draw < 0 ? std::string_view() : names[static_cast<std::size_t>(draw)]);
  }
  append_number(text_, played.losses[play]);
  if (settings_->mixes_forecasts()) append_number(text_, played.forecasts[play]);
  if (criteria.empty()) return;
  append_number(text_, spend<Real>({&played.weights[play * names.size()], names.size()}, criteria));
}

template <Precision Real>
void TraceFiles::write(const Block<Real>& block, const Played<Real>& played) {
  const std::vector<double>& budgets = model_->options.budgets;
  const std::vector<double>& levels = model_->options.levels;
  const std::size_t variants = model_->variants();
  const auto write_rows = [&](OutputFile& file, std::size_t copies, const auto& append_cells) {
    text_.clear();
    for (std::size_t row = 0; row < block.rows.size(); ++row) {
      const RowFacts& facts = block.rows[row];
      for (std::size_t variant = 0; variant < copies; ++variant) {
        if (facts.kind != RowKind::no_target) text_ += std::to_string(facts.round + 1);
        text_ += block.carried[row];
        if (budgets.size() > 1) append_number(text_, budgets[variant]);
        append_cells(row * variants + variant);
        text_ += '\n';
      }
    }
    file.write(text_);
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

void TraceFiles::close() {
  if (trace_) trace_->close();
  if (weights_) weights_->close();
}

void TraceFiles::commit() {
  if (trace_) trace_->commit();
  if (weights_) weights_->commit();
}

template void TraceFiles::write(const Block<float>&, const Played<float>&);
template void TraceFiles::write(const Block<double>&, const Played<double>&);

}  // namespace bregot::command
