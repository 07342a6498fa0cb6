# The extension bregot._core, and an importable package in python/ of the build folder. This folder
# also configures alone, against a built library: -DBREGOT_LIBRARY=path/to/libbregot.so.
if(NOT TARGET bregot::bregot)
  cmake_minimum_required(VERSION 3.25)
  project(bregot_python LANGUAGES CXX)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
  find_library(BREGOT_LIBRARY bregot REQUIRED)
  add_library(bregot::bregot SHARED IMPORTED)
  set_target_properties(bregot::bregot PROPERTIES IMPORTED_LOCATION ${BREGOT_LIBRARY}
                        INTERFACE_INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/../include
                        INTERFACE_COMPILE_FEATURES cxx_std_20)
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_folder
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG REQUIRED HINTS ${nanobind_folder})

# The stable ABI is used from Python 3.12, where CMake is new enough to find it.
nanobind_add_module(bregot_python STABLE_ABI NB_SUPPRESS_WARNINGS src/module.cpp src/aggregator.cpp
                    src/combiner.cpp src/layers.cpp src/plain_rounds.cpp src/router.cpp
                    src/screening.cpp src/series.cpp src/solvers.cpp src/variational.cpp
                    src/route_log.cpp)
get_target_property(nanobind_library bregot_python LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX ^nanobind)
target_compile_options(${nanobind_library} PRIVATE -w) # Its warnings are not this project's.
# nanobind optimises for size, but a single round spends much of its time in these.
set_source_files_properties(src/module.cpp src/plain_rounds.cpp src/router.cpp PROPERTIES
                            COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
target_link_libraries(bregot_python PRIVATE bregot::bregot)

set(package ${PROJECT_BINARY_DIR}/python/bregot)
set_target_properties(bregot_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/bregot bregot/*.py
     bregot/*.pyi bregot/py.typed)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/bregot/${module} ${package}/${module} SYMBOLIC)
endforeach()
