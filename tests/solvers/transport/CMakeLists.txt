set(cases arguments_test.cpp fixture.cpp hard_cases_test.cpp invariance_test.cpp regret_test.cpp
  rules_test.cpp sinkhorn_batch_test.cpp sinkhorn_test.cpp step_batch_test.cpp step_test.cpp
  two_clouds_test.cpp)
# Optimising these doubles the build and saves no time. The reference is linked first, so that the
# templates it shares with them are its own optimised ones.
set_source_files_properties(${cases} PROPERTIES COMPILE_OPTIONS -O0)
add_executable(bregot_transport_tests reference.cpp ${cases})
target_link_libraries(bregot_transport_tests PRIVATE bregot_test_support)
if(BREGOT_HAS_CUDA)
  add_dependencies(bregot_transport_tests bregot_cuda)
endif()

bregot_add_suite(Api_transport cpu bregot_transport_tests -*/*)
foreach(precision f32 f64)
  bregot_add_suite(Cpu_transport_${precision} cpu bregot_transport_tests */Cpu_*_${precision})
  # Transport has two shapes on a GPU: a block for each small problem, and many blocks for one.
  foreach(regime auto grid)
    bregot_add_suite(Cuda_transport_${regime}_${precision} cuda bregot_transport_tests
                     */Cuda_${regime}_${precision})
  endforeach()
  # This forces the steps of a batch to iterate together.
  bregot_add_suite(Cuda_steps_warp_${precision} cuda bregot_transport_tests
                   */Cuda_warp_${precision})
  # These force Sinkhorn's batched iterations, by cuBLAS and from points.
  foreach(regime block shared)
    set(target Cuda_${regime}_${precision})
    bregot_add_suite(Cuda_sinkhorn_${regime}_${precision} cuda bregot_transport_tests
                     Sinkhorn*/${target}:TwoClouds.*/${target})
  endforeach()
endforeach()
