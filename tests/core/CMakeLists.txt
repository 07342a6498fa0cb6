# The library does not export what this tests.
add_executable(bregot_core_tests memory_test.cpp ${PROJECT_SOURCE_DIR}/src/core/memory.cpp)
target_link_libraries(bregot_core_tests PRIVATE bregot_test_support fmt::fmt)
bregot_add_suite(Api_core cpu bregot_core_tests *)
