add_executable(bregot_command
  main.cpp info.cpp json.cpp text.cpp
  options/arguments.cpp options/common_settings.cpp options/reading.cpp
  table/cells.cpp table/columns.cpp table/encoding.cpp table/learner_rows.cpp table/matching.cpp
  table/npy.cpp table/numbers.cpp table/records.cpp table/sniff.cpp table/table.cpp
  output/carried.cpp output/layout.cpp output/output_file.cpp output/progress.cpp
  system/spool.cpp system/tidy_replacement.cpp
  state/dates.cpp state/echoes.cpp state/lock.cpp state/memory.cpp state/options.cpp
  state/repeats.cpp state/state_file.cpp state/stop.cpp
  run/awake_file.cpp run/budgets.cpp run/cost_file.cpp run/learners_file.cpp run/levels.cpp
  run/model.cpp run/outlooks.cpp run/overviews.cpp run/rounds.cpp run/rule_settings.cpp
  run/run.cpp run/settings.cpp run/shelves.cpp run/summary.cpp run/trace_files.cpp
  fit/fit.cpp fit/labels.cpp fit/rows.cpp fit/settings.cpp fit/summary.cpp
  fit/trace.cpp
  oracle/oracle.cpp oracle/settings.cpp oracle/summary.cpp)
set_target_properties(bregot_command PROPERTIES OUTPUT_NAME bregot)
target_include_directories(bregot_command PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
target_link_libraries(bregot_command PRIVATE
  bregot::bregot CLI11::CLI11 FastFloat::fast_float fmt::fmt nlohmann_json::nlohmann_json
  utf8proc::utf8proc)

# All that it has beside the public API.
target_sources(bregot_command PRIVATE $<TARGET_OBJECTS:bregot_system>)

# These run once and are slow to optimise, CLI11 most of all.
set_source_files_properties(info.cpp options/arguments.cpp options/common_settings.cpp
  fit/settings.cpp fit/summary.cpp oracle/settings.cpp oracle/summary.cpp
  PROPERTIES COMPILE_OPTIONS -O0)
