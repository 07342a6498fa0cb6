find_package(nlohmann_json REQUIRED)

add_executable(bregot_command_tests
  budget_test.cpp
  columns_test.cpp
  combine_test.cpp
  cost_matrix_test.cpp
  defaults_test.cpp
  encoding_test.cpp
  fit_test.cpp
  forecasts_test.cpp
  harness.cpp
  hindsight_test.cpp
  intervals_test.cpp
  keys_test.cpp
  memory_test.cpp
  newcomers_test.cpp
  options_test.cpp
  oracle_test.cpp
  origin_test.cpp
  outputs_test.cpp
  own_files_test.cpp
  refusals_test.cpp
  revisions_test.cpp
  results_test.cpp
  route_test.cpp
  rows_test.cpp
  series_test.cpp
  state_test.cpp
  switching_test.cpp
  tables_test.cpp
  text_test.cpp
  time_order_test.cpp
  transport_test.cpp
  word_pairs_test.cpp)
target_link_libraries(bregot_command_tests PRIVATE GTest::gtest_main nlohmann_json::nlohmann_json)
target_compile_definitions(bregot_command_tests PRIVATE
  BREGOT_COMMAND_FOLDER="$<TARGET_FILE_DIR:bregot_command>"
  BREGOT_EXPECTED_VERSION="${PROJECT_VERSION}")
set_source_files_properties(keys_test.cpp series_test.cpp state_test.cpp time_order_test.cpp PROPERTIES
                            COMPILE_DEFINITIONS FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/version-1")
# The time goes to the command that these tests start, so optimising them only slows the build.
target_compile_options(bregot_command_tests PRIVATE -O0)
add_dependencies(bregot_command_tests bregot_command)

gtest_discover_tests(bregot_command_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                     PROPERTIES LABELS command)
