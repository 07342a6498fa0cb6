set(cases auto_test.cpp checkpoint_test.cpp missing_test.cpp ridge_test.cpp rules_test.cpp
  schedules_test.cpp guard_test.cpp ranking_test.cpp table_test.cpp)
add_executable(bregot_forecast_tests reference.cpp ${cases})
# Optimising these doubles the build and saves no time.
set_source_files_properties(${cases} PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(bregot_forecast_tests PRIVATE
                           FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/version-1")
target_link_libraries(bregot_forecast_tests PRIVATE bregot_test_support)
if(BREGOT_HAS_CUDA)
  add_dependencies(bregot_forecast_tests bregot_cuda)
endif()

bregot_add_suite(Api_forecast cpu bregot_forecast_tests -*/*)
foreach(precision f32 f64)
  bregot_add_suite(Cpu_forecast_${precision} cpu bregot_forecast_tests */Cpu_*_${precision})
  bregot_add_suite(Cuda_forecast_auto_${precision} cuda bregot_forecast_tests */Cuda_auto_${precision})
  # One kernel serves a block and many, and the tests of teams are enough for it.
  foreach(regime block grid)
    bregot_add_suite(Cuda_forecast_${regime}_${precision} cuda bregot_forecast_tests
                     Teams.*/Cuda_${regime}_${precision}:*.OnEveryTeam/Cuda_${regime}_${precision})
  endforeach()
endforeach()
