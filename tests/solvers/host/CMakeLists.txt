# What runs on the host alone, whatever the back end.
add_executable(bregot_host_tests bounds_and_checker_test.cpp bregman_step_test.cpp
  best_fixed_model_test.cpp oracle_test.cpp)
target_include_directories(bregot_host_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(bregot_host_tests PRIVATE bregot::bregot GTest::gtest_main)
# Optimising these costs more time to build than it saves.
target_compile_options(bregot_host_tests PRIVATE -O0)
bregot_add_suite(Host cpu bregot_host_tests *)

# The library does not export what this tests.
set(transport ${PROJECT_SOURCE_DIR}/src/solvers/transport)
add_executable(bregot_coupling_tests coupling_test.cpp ${transport}/coupling.cpp
  ${transport}/exact_plan.cpp ${transport}/cost_model.cpp)
target_link_libraries(bregot_coupling_tests PRIVATE bregot_test_support bregot_count_allocations fmt::fmt)
bregot_add_suite(Host_coupling cpu bregot_coupling_tests *)
