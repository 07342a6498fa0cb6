#include "fit/trace.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "output/csv_cells.hpp"

namespace bregot::command {

FitTrace::FitTrace(Outputs& outputs, const FitSettings& settings, const RowReader& reader)
    : settings_(&settings), file_(outputs.trace ? &*outputs.trace : nullptr) {
  if (file_ == nullptr) return;
  file_->write("round" + reader.carried_names() + (settings_->rules.size() > 1 ? ",rule" : "") +
               ",forecast,stddev,loss,line\n");
}

void FitTrace::hold(const RowBlock& block, std::span<const Forecast> forecasts) {
  if (file_ == nullptr) return;
  double orientation = -1;
  for (Held& held : held_ ? *held_ : held_.emplace()) {
    format(block, forecasts, std::exchange(orientation, 1));
    held.spool.write(held.size, std::as_bytes(std::span(text_)));
    held.size += text_.size();
  }
}

void FitTrace::write(const RowBlock& block, std::span<const Forecast> forecasts,
                     double orientation) {
  if (file_ == nullptr) return;
  if (held_) {
    constexpr std::size_t piece = std::size_t{1} << 18;
    const Held& held = (*held_)[orientation < 0 ? 0 : 1];
    for (std::size_t done = 0; done < held.size; done += piece) {
      text_.resize(std::min(piece, held.size - done));
      held.spool.read(done, std::as_writable_bytes(std::span(text_)));
      file_->write(text_);
    }
    held_.reset();
  }
  format(block, forecasts, orientation);
  file_->write(text_);
}

void FitTrace::format(const RowBlock& block, std::span<const Forecast> forecasts,
                      double orientation) {
  const std::vector<VariationalRule>& rules = settings_->rules;
  text_.clear();
  for (std::size_t i = 0; i < forecasts.size(); ++i) {
    const Forecast& forecast = forecasts[i];
    const std::size_t row = i / rules.size();
    text_ += std::to_string(block.first_round + row + 1);
    text_ += block.carried[row];
    if (rules.size() > 1) append_name(text_, name_of(rules[i % rules.size()].update));
    for (const double value :
         {oriented(forecast.mean, orientation), forecast.stddev, forecast.loss}) {
      if (settings_->single_precision) {
        append_number(text_, static_cast<float>(value));
      } else {
        append_number(text_, value);
      }
    }
    text_ += ',' + std::to_string(block.lines[row]) + '\n';
  }
}

}  // namespace bregot::command
