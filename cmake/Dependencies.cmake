# Finds the libraries that the build needs, and names all that are missing in one message.

# bregot_need(DEBIAN_PACKAGE CONDA_PACKAGE NAME [ARGUMENT...]), the last as for find_package.
macro(bregot_need debian conda name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    string(APPEND bregot_missing " ${name}")
    string(APPEND bregot_missing_debian " ${debian}")
    string(APPEND bregot_missing_conda " ${conda}")
  endif()
endmacro()

list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})
bregot_need(libfmt-dev fmt fmt 9)
bregot_need(libhwy-dev libhwy hwy 1.0)
bregot_need(zlib1g-dev zlib ZLIB)
bregot_need(libeigen3-dev eigen Eigen3 NO_MODULE)
bregot_need(libutf8proc-dev libutf8proc utf8proc)
if(BREGOT_COMMAND)
  bregot_need(libcli11-dev cli11 CLI11)
  bregot_need(libfast-float-dev fast_float FastFloat)
  bregot_need(nlohmann-json3-dev nlohmann_json nlohmann_json)
endif()
if(bregot_missing)
  message(FATAL_ERROR
    "bregot needs libraries that are missing or too old:${bregot_missing}\n"
    "  Debian, Ubuntu:  apt-get install${bregot_missing_debian}\n"
    "  conda:           conda install -c conda-forge${bregot_missing_conda}\n"
    "If they are installed under another prefix, add it to CMAKE_PREFIX_PATH.")
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)

# The sources take fmt::format from fmt/core.h, which newer releases offer only on request.
if(fmt_VERSION VERSION_GREATER_EQUAL 11)
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()
