find_package(benchmark REQUIRED)

add_executable(bregot_bench main.cpp cases.cpp floor_cases.cpp learner_cases.cpp
               transport_cases.cpp variational_cases.cpp)
target_link_libraries(bregot_bench PRIVATE bregot::bregot bregot_simd benchmark::benchmark)

add_executable(bregot_time_router time_router.cpp)
target_link_libraries(bregot_time_router PRIVATE bregot::bregot)

if(BREGOT_COMMAND)
  # The command's reader alone, from the command's own objects.
  add_executable(bregot_read_table read_table.cpp ../src/command/system/spool.cpp)
  target_link_libraries(bregot_read_table PRIVATE bregot_command_reader bregot_command_settings
                        bregot_system)
endif()

if(BREGOT_TESTS)
  add_test(NAME BenchmarksRun COMMAND bregot_bench --once normalise/cpu/f32/chi2/bisection/3x50/1
           replay/cpu/f64/kl/auto/5x2x9 update/cpu/f32/hellinger/0.1/5x1x9
           sinkhorn/cpu/f32/matrix/0.05/2x9/1e-4 step/cpu/f64/squared/0.05/2x9/newton
           learners/cpu/f32/multiclass/auto/5x3x9/play learners/cpu/f64/sparse/0.1/5x3x9/replay
           floor/cpu/f32/read/1/9x9 floor/cpu/f64/copy/1/9x9 floor/cpu/f32/compute/2/9x9
           replay/cpu/f64/transport:absolute/auto/5x2x9
           replay/cpu/f32/auto/auto/5x2x9/bandit frame/cpu/f32/ridge:1/auto/5x2x9
           variational/cpu/f32/svb/0.01/5x2x9/hinge/dense/raw/update
           variational/cpu/f64/full/auto/5x2x9/square/shared/standardize/replay
           variational/cpu/f64/sva/auto/5x2x9/logistic/sparse:3/standardize/update)
  set_tests_properties(BenchmarksRun PROPERTIES LABELS cpu)
endif()
