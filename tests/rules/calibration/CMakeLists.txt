set(cases correction_test.cpp intervals_test.cpp options_test.cpp quantiles_test.cpp state_test.cpp)
add_executable(bregot_calibration_tests reference.cpp fixture.cpp ${cases})
# Optimising these doubles the build and saves no time.
set_source_files_properties(${cases} PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(bregot_calibration_tests PRIVATE bregot_test_support)
if(BREGOT_HAS_CUDA)
  add_dependencies(bregot_calibration_tests bregot_cuda)
endif()

bregot_add_suite(Api_calibration cpu bregot_calibration_tests -*/*)
foreach(precision f32 f64)
  bregot_add_suite(Cpu_calibration_${precision} cpu bregot_calibration_tests */Cpu_*_${precision})
  bregot_add_suite(Cuda_calibration_auto_${precision} cuda bregot_calibration_tests
                   */Cuda_auto_${precision})
  foreach(regime block grid)
    bregot_add_suite(Cuda_calibration_${regime}_${precision} cuda bregot_calibration_tests
                     *.OnEveryTeam/Cuda_${regime}_${precision})
  endforeach()
endforeach()
