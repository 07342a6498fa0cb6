# Languages, warnings and output folders for every target.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# The CUDA module is looked for beside the library, in the build tree as after an install.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

find_program(BREGOT_CCACHE ccache)
if(BREGOT_CCACHE AND PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${BREGOT_CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${BREGOT_CCACHE})
endif()

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow>"
                    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
if(BREGOT_UNITY AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(BREGOT_UNITY_OPTIONS -Wno-subobject-linkage)  # It takes an included source for a header.
endif()
if(BREGOT_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Werror>"
                      "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
endif()

if(BREGOT_SANITIZE)
  # Instrumented kernels are slow to compile, so they are optimised less, and not for AVX-512.
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -DHWY_BROKEN_TARGETS=HWY_AVX3")
  add_compile_options(-fsanitize=${BREGOT_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${BREGOT_SANITIZE})
endif()

set(BREGOT_HAS_CUDA OFF)
if(BREGOT_CUDA AND NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(BREGOT_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
               PATH_SUFFIXES bin)
  if(BREGOT_NVCC)
    set(CMAKE_CUDA_COMPILER ${BREGOT_NVCC} CACHE FILEPATH "CUDA compiler")
  endif()
endif()
if(BREGOT_CUDA STREQUAL "AUTO")
  set(nvcc ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX})
  if(nvcc)
    list(GET nvcc 0 nvcc)
    execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE nvcc_version)
    # Older toolkits, such as Debian 12's, lack C++20; they must not break the CPU build.
    if(nvcc_version MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 12)
      set(BREGOT_HAS_CUDA ON)
    endif()
  endif()
elseif(BREGOT_CUDA)
  set(BREGOT_HAS_CUDA ON)
endif()

if(BREGOT_HAS_CUDA)
  set(chooses_code OFF)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(chooses_code ON)
    set(CMAKE_CUDA_ARCHITECTURES OFF)
  endif()
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  enable_language(CUDA)
  if(chooses_code)
    include(${CMAKE_CURRENT_LIST_DIR}/CudaCode.cmake)
    bregot_cuda_flags(code_flags ${CMAKE_CUDA_COMPILER})
    foreach(flag ${code_flags})
      add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:${flag}>)
    endforeach()
  endif()
  find_package(CUDAToolkit 12 REQUIRED)
  # CMake 3.25 has no flag for CUDA_STANDARD 20, and would pass an older one on its behalf.
  if(CMAKE_VERSION VERSION_LESS 3.25.2)
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  endif()
  set(CMAKE_CUDA_STANDARD 20)
elseif(BREGOT_CUDA)
  message(STATUS "bregot: no nvcc 12 or newer, so only the CPU back end is built")
endif()

set(BREGOT_UNUSED_TARGETS
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")

# Objects for a shared library or a program. Linking `target` adds them.
function(bregot_add_objects target settings)
  add_library(${target} OBJECT ${ARGN})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(${target} PRIVATE ${settings})
endfunction()

# Adds the sources that the patterns match. They are compiled as one file, since most of a host
# source's time goes into the headers that it shares with its neighbours.
function(bregot_add_unit target unit)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(${target} PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${unit})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${BREGOT_UNITY} UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE ${BREGOT_UNITY_OPTIONS})
endfunction()

# Adds `source` to those once for each job after `settings` and each precision, named by the macro
# BREGOT_JOB.
function(bregot_compile_per_job target source settings)
  get_filename_component(stem ${source} NAME_WE)
  foreach(job ${ARGN})
    foreach(real float double)
      string(TOLOWER ${target}_${stem}_${job}_${real} part)
      bregot_add_objects(${part} ${settings} ${source})
      target_compile_definitions(${part} PRIVATE "BREGOT_JOB=${job}Job<${real}$<ANGLE-R>")
      target_sources(${target} INTERFACE $<TARGET_OBJECTS:${part}>)
    endforeach()
  endforeach()
endfunction()
