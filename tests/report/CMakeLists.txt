add_executable(bregot_report_tests report_test.cpp)
target_link_libraries(bregot_report_tests PRIVATE bregot::bregot GTest::gtest_main)
target_compile_definitions(bregot_report_tests PRIVATE
  BREGOT_INSPECTOR="${CMAKE_CURRENT_SOURCE_DIR}/inspect.html")
target_compile_options(bregot_report_tests PRIVATE -O0)
bregot_add_suite(Report cpu bregot_report_tests -Browser.*)
bregot_add_suite(Report_browser cpu bregot_report_tests Browser.*)
