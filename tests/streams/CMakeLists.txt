add_executable(bregot_streams_tests row_log_test.cpp series_batch_test.cpp series_checkpoint_test.cpp
               series_names_test.cpp)
target_link_libraries(bregot_streams_tests PRIVATE bregot_test_support)
target_compile_definitions(bregot_streams_tests PRIVATE
  FIXTURES="${PROJECT_SOURCE_DIR}/tests/command/version-1")
find_package(ZLIB REQUIRED)
target_link_libraries(bregot_streams_tests PRIVATE ZLIB::ZLIB)
target_compile_options(bregot_streams_tests PRIVATE -O0)
bregot_add_suite(Streams cpu bregot_streams_tests -*/Cuda_*)
bregot_add_suite(Cuda_streams cuda bregot_streams_tests */Cuda_auto_*)
if(BREGOT_HAS_CUDA)
  add_dependencies(bregot_streams_tests bregot_cuda)
endif()

add_subdirectory(combine)
add_subdirectory(route)
add_subdirectory(route_log)
