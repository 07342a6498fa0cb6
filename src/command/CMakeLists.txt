add_executable(bregot_command
  arguments.cpp
  awake_file.cpp
  budgets.cpp
  carried.cpp
  columns.cpp
  common_settings.cpp
  cost_file.cpp
  curve.cpp
  json.cpp
  layout.cpp
  learner_rows.cpp
  learners_file.cpp
  levels.cpp
  main.cpp
  matching.cpp
  model.cpp
  output_file.cpp
  overviews.cpp
  reading_options.cpp
  progress.cpp
  rounds.cpp
  rule_settings.cpp
  run.cpp
  settings.cpp
  shelves.cpp
  summary.cpp
  text.cpp
  trace_files.cpp
  fit/fit.cpp
  fit/labels.cpp
  fit/rows.cpp
  fit/settings.cpp
  fit/spool.cpp
  fit/summary.cpp
  fit/trace.cpp
  fit/hindsight/best_fixed.cpp
  oracle/oracle.cpp
  oracle/report.cpp
  oracle/settings.cpp
  state/dates.cpp state/echoes.cpp
  state/history.cpp
  state/lock.cpp
  state/options.cpp
  state/repeats.cpp
  state/state_file.cpp
  state/stop.cpp
  table/cells.cpp
  table/encoding.cpp
  table/npy.cpp
  table/numbers.cpp
  table/records.cpp
  table/sniff.cpp
  table/table.cpp)
set_target_properties(bregot_command PROPERTIES OUTPUT_NAME bregot)
target_include_directories(bregot_command PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bregot_command PRIVATE
  bregot::bregot CLI11::CLI11 FastFloat::fast_float fmt::fmt nlohmann_json::nlohmann_json)

# The one place that reaches past the public API: fit runs the oracles' solvers on its own storage.
target_sources(bregot_command PRIVATE $<TARGET_OBJECTS:bregot_solvers>)
set_source_files_properties(fit/hindsight/best_fixed.cpp
                            PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR})
set_source_files_properties(oracle/report.cpp oracle/settings.cpp PROPERTIES COMPILE_OPTIONS -O0)

# These run once and are slow to optimise, CLI11 most of all.
set_source_files_properties(arguments.cpp common_settings.cpp fit/settings.cpp fit/summary.cpp
                            PROPERTIES COMPILE_OPTIONS -O0)
