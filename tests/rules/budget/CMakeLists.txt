set(cases bandit_test.cpp budget_test.cpp)
set_source_files_properties(${cases} PROPERTIES COMPILE_OPTIONS -O0)
add_executable(bregot_budget_tests reference.cpp ${cases} custom_maths_test.cpp)
target_link_libraries(bregot_budget_tests PRIVATE bregot_test_support bregot::experimental)
if(BREGOT_HAS_CUDA)
  target_sources(bregot_budget_tests PRIVATE custom_maths.cu)
  add_dependencies(bregot_budget_tests bregot_cuda)
endif()

bregot_add_suite(Api_budget cpu bregot_budget_tests -*/*)
foreach(precision f32 f64)
  bregot_add_suite(Cpu_budget_${precision} cpu bregot_budget_tests */Cpu_*_${precision})
  # These rounds have two regimes on a GPU, and short rows take `shared`.
  foreach(regime auto grid)
    bregot_add_suite(Cuda_budget_${regime}_${precision} cuda bregot_budget_tests
                     */Cuda_${regime}_${precision})
  endforeach()
endforeach()
