set(cases bad_input_test.cpp predict_test.cpp sets_test.cpp)
# Optimising these doubles the build and saves no time.
set_source_files_properties(${cases} PROPERTIES COMPILE_OPTIONS -O0)
add_executable(bregot_learner_tests ${cases})
target_link_libraries(bregot_learner_tests PRIVATE bregot_test_support ${CMAKE_DL_LIBS})
if(BREGOT_HAS_CUDA)
  add_dependencies(bregot_learner_tests bregot_cuda)
endif()

bregot_add_suite(Cpu_learners cpu bregot_learner_tests */Cpu_*)
foreach(precision f32 f64)
  bregot_add_suite(Cuda_learners_${precision} cuda bregot_learner_tests */Cuda_auto_${precision})
endforeach()
