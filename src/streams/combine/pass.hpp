// Takes the origins of one table in turn: past ones are checked, and the others issued.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "src/streams/combine/output.hpp"
#include "src/streams/combine/progress.hpp"

namespace bregot::combining {

/// A table of forecasts, and what reading it needs.
struct Input {
  const ForecastTable* table;
  const Catalogue* catalogue;
  const Setup* setup;
};

class Pass {
 public:
  Pass(const Input& input, Progress& progress)
      : input_(input), progress_(&progress), output_(*input.table) {}

  /// Takes the origins up to `last`. Throws `ArgumentError` if a past one has changed.
  void run(Tick last = never);

  /// It has the origins that were issued, and the past ones that were open.
  [[nodiscard]] Output& output() { return output_; }
  /// The origins that had been issued before, in order, but for a latest that was issued again.
  [[nodiscard]] const std::vector<Tick>& past() const { return past_; }
  /// The origins that it issued.
  [[nodiscard]] std::vector<Tick> issued() const;
  void add_notes(std::vector<std::string>& notes) const;

 private:
  /// An origin that was issued, and the times that were closed by then.
  struct Step {
    Tick origin, closed_before;
  };

  void take_past(const OriginRows& given);
  void take_latest(const OriginRows& given, bool is_last);
  void issue(const OriginRows& given, const Submissions& all);
  void check_closed(const OriginRows& given, const Submissions& members);
  void check_earliest() const;
  void check_not_mistyped(const OriginRows& given) const;
  void check_levels(const OriginRows& given, const Submissions& members) const;
  [[noreturn]] void refuse_change(std::string_view what, Tick origin) const;
  void find_unlearned();
  [[nodiscard]] std::size_t count_late() const;

  Input input_;
  Progress* progress_;
  Output output_;
  Tick closed_before_ = long_ago;  // At the start.
  Tick latest_ = long_ago;         // At the start.
  std::set<Target> unlearned_;     // Their versions up to `latest_` came only after it was issued.
  Digest earliest_;                // Of the origins that are older than the log's entries.
  std::vector<Tick> past_;
  std::vector<Step> steps_;
  Irregularities counts_;
  Leftovers leftovers_;
};

/// Issues the table's origins up to `last` again from an earlier state. Gives nothing unless the
/// log of `now` shows that the forecasts are those that were issued.
std::optional<Output> replay(const Input& input, Progress start, Tick last, const Progress& now);

}  // namespace bregot::combining
