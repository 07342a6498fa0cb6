add_executable(bregot_layer_tests normaliser_test.cpp sinkhorn_test.cpp traffic_test.cpp
               ../transport/reference.cpp)
target_link_libraries(bregot_layer_tests PRIVATE bregot_test_support ${CMAKE_DL_LIBS})

bregot_add_suite(Cpu_layers cpu bregot_layer_tests -*/Cuda_*:Cuda*)
if(BREGOT_HAS_CUDA)
  add_dependencies(bregot_layer_tests bregot_cuda)
  foreach(precision f32 f64)
    bregot_add_suite(Cuda_layers_${precision} cuda bregot_layer_tests */Cuda_*_${precision})
  endforeach()
  bregot_add_suite(Cuda_layers_traffic cuda bregot_layer_tests CudaLayerTraffic.*)
endif()
