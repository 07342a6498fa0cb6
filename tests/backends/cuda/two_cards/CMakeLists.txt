# It has the driver's name, libcuda.so.1, so it lies where no other program looks.
add_library(bregot_two_cards SHARED stand_in.cpp)
target_include_directories(bregot_two_cards SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
set_target_properties(bregot_two_cards PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      CXX_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(bregot_two_cards_tests two_cards_test.cpp)
target_link_libraries(bregot_two_cards_tests PRIVATE bregot_two_cards bregot::bregot GTest::gtest_main)
add_dependencies(bregot_two_cards_tests bregot_cuda)
bregot_add_suite(Two_cards cpu bregot_two_cards_tests *)
set_tests_properties(Two_cards PROPERTIES ENVIRONMENT_MODIFICATION
                     "LD_LIBRARY_PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR}")
