set(cases automatic_test.cpp bad_input_test.cpp guarantees_test.cpp model_test.cpp rows_test.cpp
          steps_test.cpp)
add_executable(bregot_variational_tests batch_fit.cpp fixture.cpp reference.cpp ${cases})
# Optimising these doubles the build and saves no time.
set_source_files_properties(fixture.cpp ${cases} PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(bregot_variational_tests PRIVATE bregot_test_support)
if(BREGOT_HAS_CUDA)
  add_dependencies(bregot_variational_tests bregot_cuda)
endif()

bregot_add_suite(Api_variational cpu bregot_variational_tests -*/*)
foreach(precision f32 f64)
  bregot_add_suite(Cpu_variational_${precision} cpu bregot_variational_tests */Cpu_*_${precision})
  foreach(regime auto block grid)
    bregot_add_suite(Cuda_variational_${regime}_${precision} cuda bregot_variational_tests
                     */Cuda_${regime}_${precision})
  endforeach()
endforeach()
