# What runs on the host alone, whatever the back end.
add_executable(bregot_host_tests bounds_and_checker_test.cpp bregman_step_test.cpp
  best_fixed_model_test.cpp oracle_test.cpp)
target_include_directories(bregot_host_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(bregot_host_tests PRIVATE bregot::bregot GTest::gtest_main)
# Optimising these costs more time to build than it saves.
target_compile_options(bregot_host_tests PRIVATE -O0)
bregot_add_suite(Host cpu bregot_host_tests *)
