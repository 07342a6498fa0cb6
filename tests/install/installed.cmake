# Installs the build, moves it, and builds and runs an example against that copy alone.

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output ERROR_VARIABLE output
                  RESULT_VARIABLE status)
  if(status)
    message(FATAL_ERROR "${ARGN} failed:\n${output}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

function(expect pattern)
  if(NOT output MATCHES "${pattern}")
    message(FATAL_ERROR "expected '${pattern}' in:\n${output}")
  endif()
endfunction()

set(scratch ${BUILD}/tests/installed)
file(REMOVE_RECURSE ${scratch})
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${scratch}/first)
file(RENAME ${scratch}/first ${scratch}/prefix)

run(${CMAKE_COMMAND} -S ${SOURCE}/examples/installed -B ${scratch}/example -G Ninja
    -DCMAKE_PREFIX_PATH=${scratch}/prefix -DCMAKE_CXX_COMPILER=${COMPILER})
run(${CMAKE_COMMAND} --build ${scratch}/example)
run(${scratch}/example/first)
expect("0\\.665 0\\.245 0\\.090")

# The experimental header needs sources that are installed beside it.
run(${COMPILER} -std=c++20 -M -I${scratch}/prefix/include
    -I${scratch}/prefix/include/bregot/experimental/sources ${SOURCE}/examples/own_mathematics.cpp)
expect("prefix/include/bregot/experimental/sources/kernels/rounds/custom\\.hpp")
# -MG lets CUDA's headers be missing, and names any of the library's by its relative path.
run(${COMPILER} -std=c++20 -M -MG -I${scratch}/prefix/include
    -I${scratch}/prefix/include/bregot/experimental/sources
    -x c++ ${scratch}/prefix/include/bregot/experimental/on_cuda.cuh)
if(output MATCHES " (kernels|src)/[^ ]*")
  message(FATAL_ERROR "${CMAKE_MATCH_0} is not installed")
endif()

if(WITH_COMMAND)
  run(${scratch}/prefix/bin/bregot info)
  if(CUDA AND output MATCHES "is missing|does not load")
    message(FATAL_ERROR "the installed library does not find its CUDA module:\n${output}")
  endif()
endif()

file(GLOB_RECURSE library ${scratch}/prefix/libbregot.so)
run(readelf --dynamic ${library})
if(output MATCHES "NEEDED[^\n]*libcu")
  message(FATAL_ERROR "libbregot.so links a CUDA library:\n${output}")
endif()
