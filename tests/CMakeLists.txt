find_package(GTest REQUIRED)
include(GoogleTest)

add_library(bregot_test_support STATIC support/harness.cpp support/reference.cpp)
target_include_directories(bregot_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(bregot_test_support PUBLIC bregot::bregot GTest::gtest_main)
# The time goes into the library and into long double arithmetic, so this only speeds the build.
target_compile_options(bregot_test_support PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-O1>)
add_library(bregot_count_allocations OBJECT support/allocations.cpp)
target_include_directories(bregot_count_allocations PRIVATE ${PROJECT_SOURCE_DIR})

file(GLOB cases CONFIGURE_DEPENDS models/aggregator/*_test.cpp backends/cpu/*_test.cpp)
add_executable(bregot_tests ${cases} solvers/normaliser_test.cpp)
target_link_libraries(bregot_tests PRIVATE bregot_test_support)

# One process for each target, since starting CUDA costs more than most tests do.
function(bregot_add_suite name label program filter)
  add_test(NAME ${name} COMMAND ${program} --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 1500
    SKIP_REGULAR_EXPRESSION "\\[  PASSED  \\] 0 tests\\.\n(\\[  SKIPPED \\][^\n]*\n)*$")
endfunction()

bregot_add_suite(Api cpu bregot_tests -*/*)
foreach(precision f32 f64)
  bregot_add_suite(Cpu_${precision} cpu bregot_tests */Cpu_*_${precision})
  foreach(regime auto block shared grid)
    bregot_add_suite(Cuda_${regime}_${precision} cuda bregot_tests */Cuda_${regime}_${precision})
  endforeach()
endforeach()

add_subdirectory(core)
add_subdirectory(kernels)
add_subdirectory(solvers/host)
add_subdirectory(solvers/layers)
add_subdirectory(solvers/transport)
add_subdirectory(rules/budget)
add_subdirectory(rules/calibration)
add_subdirectory(rules/forecast)
add_subdirectory(rules/switching)
add_subdirectory(rules)
add_subdirectory(models/growth)
add_subdirectory(models/learners)
add_subdirectory(models/variational)
add_subdirectory(report)
add_subdirectory(streams)
add_subdirectory(screening)

if(BREGOT_HAS_CUDA)
  file(GLOB cases CONFIGURE_DEPENDS backends/cuda/*_test.c*)
  add_executable(bregot_cuda_tests ${cases})
  target_link_libraries(bregot_cuda_tests PRIVATE bregot_test_support CUDA::cudart ${CMAKE_DL_LIBS})
  add_dependencies(bregot_cuda_tests bregot_cuda)
  add_dependencies(bregot_tests bregot_cuda)
  bregot_add_suite(Cuda_runtime cuda bregot_cuda_tests -CudaTraffic.*:CudaWork*)
  bregot_add_suite(Cuda_traffic cuda bregot_cuda_tests CudaTraffic.*:CudaWork*)
  add_subdirectory(backends/cuda/two_cards)
endif()

add_test(NAME Exports COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:bregot>
         -DHEADERS=${PROJECT_SOURCE_DIR}/include -P ${CMAKE_CURRENT_SOURCE_DIR}/install/exports.cmake)
set_tests_properties(Exports PROPERTIES LABELS cpu)

add_test(NAME CardsToBuildFor COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/install/cuda_code.cmake)
set_tests_properties(CardsToBuildFor PROPERTIES LABELS cpu)

add_test(NAME InstalledPackage COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR}
         -DSOURCE=${PROJECT_SOURCE_DIR} -DCOMPILER=${CMAKE_CXX_COMPILER} -DWITH_COMMAND=${BREGOT_COMMAND}
         -DCUDA=${BREGOT_HAS_CUDA} -P ${CMAKE_CURRENT_SOURCE_DIR}/install/installed.cmake)
set_tests_properties(InstalledPackage PROPERTIES LABELS cpu)

if(BREGOT_COMMAND)
  add_subdirectory(command)
endif()

if(BREGOT_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(pytest ${Python_EXECUTABLE} -m pytest -p no:cacheprovider)
  set(folder ${PROJECT_SOURCE_DIR}/python/tests)
  # scripts/test-layers runs the folder layers/, with the libraries that it needs.
  add_test(NAME Python COMMAND ${pytest} ${folder} --ignore=${folder}/test_device.py
           --ignore=${folder}/layers)
  add_test(NAME Python_Cuda COMMAND ${pytest} ${folder}/test_device.py)
  set_tests_properties(Python PROPERTIES LABELS python)
  set_tests_properties(Python_Cuda PROPERTIES LABELS "python;cuda"
                       SKIP_REGULAR_EXPRESSION "\n=+ [0-9]+ skipped in")
  set_tests_properties(Python Python_Cuda PROPERTIES ENVIRONMENT
    "PYTHONPATH=${PROJECT_BINARY_DIR}/python;BREGOT_PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endif()
