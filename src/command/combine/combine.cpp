#include "combine/combine.hpp"

#include <algorithm>
#include <filesystem>
#include <list>
#include <optional>
#include <utility>

#include "bregot/state_lock.hpp"
#include "combine/csv.hpp"
#include "combine/inputs.hpp"
#include "combine/parquet.hpp"
#include "combine/results.hpp"
#include "combine/summary.hpp"
#include "json.hpp"
#include "output/charts.hpp"
#include "output/output_file.hpp"
#include "state/other_kinds.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

std::vector<NamedPath> output_paths(const CombineSettings& settings) {
  std::vector<NamedPath> paths;
  for (const auto& [option, path] : {std::pair("--state", &settings.state_path),
                                     {"--output", &settings.output_path},
                                     {"--weights", &settings.weights_path},
                                     {"--report", &settings.report_path}}) {
    if (path->has_value()) paths.push_back({option, path->value_or("")});
  }
  return paths;
}

/// Waits for other runs on the state, which may not exist yet.
void lock_state(const std::string& path, std::optional<StateLock>& lock) {
  if (path == "-" || (std::filesystem::exists(path) && !std::filesystem::is_regular_file(path)))
    throw InputError("--state needs the name of an ordinary file, not {}", quote(path));
  lock.emplace(path, [&] { note("waiting for another run on {} to end", path); });
}

Combiner resumed_or_new(const Context& context, const std::optional<std::string>& path) try {
  if (!path || !std::filesystem::exists(*path)) return Combiner(context);
  const Checkpoint saved = Checkpoint::load(*path);
  refuse_router(saved, *path);
  if (saved.kind() != Checkpoint::Kind::combiner) {
    throw InputError("{} was not saved by bregot combine; run, fit and combine each need their own",
                     *path);
  }
  return {context, saved};
} catch (const CheckpointError& error) {
  throw InputError("--state: {}", error.what());
}

/// One run, whose files wait to be put in their places.
class CombineRun {
 public:
  explicit CombineRun(const CombineSettings& settings) : settings_(&settings) {}

  CombineOutcome run(Combiner& combiner, std::string machine) {
    CombineOutcome outcome;
    if (!settings_->outcomes.empty())
      add_notes(combiner.observe(read(Input::outcomes, combiner).view()), outcome);
    const InputTable forecasts = read(Input::forecasts, combiner);
    const Combination combination = combiner.combine(forecasts.view());
    add_notes(combination.notes, outcome);
    outcome.machine = std::move(machine);
    outcome.options = combiner.options();
    outcome.files = forecasts.parts().size();
    outcome.rows = forecasts.frame().rows;
    outcome.name = combination.name;
    outcome.output_rows = combination.rows.size();
    outcome.scores = combiner.scores();
    write_tables(forecasts, combination);
    return outcome;
  }

  OutputFile& open(const std::string& path, detail::Contents contents = detail::Contents::other) {
    return files_.emplace_back(path, contents);
  }
  [[nodiscard]] std::list<OutputFile>& files() { return files_; }

 private:
  static void add_notes(const std::vector<std::string>& notes, CombineOutcome& outcome) {
    for (const std::string& text : notes) note("{}", outcome.notes.emplace_back(with_flags(text)));
  }

  InputTable read(Input input, const Combiner& combiner) {
    InputTable table(input, *settings_, combiner.options(), converter_);
    std::vector<NamedPath> paths;
    for (const InputTable::Part& part : table.parts())
      paths.push_back(
          {input == Input::forecasts ? "one of forecasts" : "one of outcomes", part.path});
    require_separate(paths, output_paths(*settings_));
    return table;
  }

  void write_tables(const InputTable& forecasts, const Combination& combination) {
    TypeSources types;
    for (const InputTable::Part& part : forecasts.parts()) {
      if (part.format == FileFormat::parquet) types.files.push_back(part.path);
    }
    const Frame& frame = forecasts.frame();
    if (const auto& path = settings_->weights_path)
      write(weights_table(frame, combination), types, "--weights", *path);
    std::vector<std::size_t> values = combination.layout.models;
    if (const auto value = combination.layout.value) values.push_back(*value);
    for (const std::size_t place : values) {
      const FrameColumn& column = frame.columns[place];
      // A CSV file has doubles.
      if (types.files.size() == forecasts.parts().size() &&
          std::holds_alternative<Values>(column.cells))
        types.value_columns.push_back(column.name);
    }
    if (const auto& path = settings_->output_path)
      write(combined_forecasts(frame, combination), types, "--output", *path);
  }

  void write(const Frame& frame, const TypeSources& types, const char* option,
             const std::string& path) {
    if (output_format(option, path) == FileFormat::csv) return write_csv(frame, open(path));
    write_parquet(frame, types, converter_, open(path));
  }

  const CombineSettings* settings_;
  Converter converter_;
  std::list<OutputFile> files_;
};

std::string title_of(const CombineSettings& settings) {
  std::string path = settings.forecasts.front();
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path == "-" ? "standard input" : path;
}

}  // namespace

void combine(const CombineArguments& given, bool json, Print print) try {
  const CombineSettings settings = make_settings(given);
  require_separate({}, output_paths(settings));
  std::optional<StateLock> lock;
  if (settings.state_path) lock_state(*settings.state_path, lock);
  const Context context = settings.open_context();
  Combiner combiner = resumed_or_new(context, settings.state_path);
  combiner.set_options(with_typed(combiner.options(), given));

  CombineRun run(settings);
  const CombineOutcome outcome = run.run(combiner, context.description());
  if (const auto& path = settings.report_path)
    run.open(*path, detail::Contents::page)
        .write(combiner.report(report_text(title_of(settings), facts(outcome))));
  std::ranges::for_each(run.files(), &OutputFile::close);
  std::optional<TidyReplacement> state;
  if (settings.state_path) {
    state.emplace(*settings.state_path, detail::Contents::checkpoint,
                  TidyReplacement::Writers::locked);
    state->write(combiner.checkpoint().to_bytes());
    state->sync();
  }
  const bool taken = std::ranges::any_of(run.files(), &OutputFile::is_standard_output);
  print(json ? as_json(settings, outcome) : summary(settings, outcome),
        taken && !json ? stderr : stdout);
  std::ranges::for_each(run.files(), &OutputFile::commit);
  if (state) state->commit();
} catch (const ArgumentError& error) {
  throw InputError("{}", with_flags(error.what()));
}

}  // namespace bregot::command
