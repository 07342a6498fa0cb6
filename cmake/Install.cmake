# `cmake --install`, and the package that `find_package(bregot)` reads.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/bregot)
install(TARGETS bregot bregot_experimental EXPORT bregot)
install(DIRECTORY include/bregot TYPE INCLUDE)
set(sources ${CMAKE_INSTALL_INCLUDEDIR}/bregot/experimental/sources)
# Only what the experimental headers include.
install(DIRECTORY kernels/math DESTINATION ${sources}/kernels)
function(bregot_install_sources folder)
  list(TRANSFORM ARGN PREPEND ${folder}/)
  install(FILES ${ARGN} DESTINATION ${sources}/${folder})
endfunction()
bregot_install_sources(kernels jobs.hpp own_variants.hpp variants.hpp)
bregot_install_sources(kernels/cuda access.cuh groups.cuh kernels.cuh launch.hpp pack.cuh teams.cuh)
bregot_install_sources(src own_maths.hpp)
bregot_install_sources(src/cpu crew.hpp dispatch.hpp lanes.hpp own_target.hpp pack.hpp shortlist.hpp
                       target.hpp team.hpp wide.hpp)
# The library's dependencies are all private, so the exported target is the whole package.
install(EXPORT bregot NAMESPACE bregot:: FILE bregot-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(bregot-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/bregot-config-version.cmake DESTINATION ${package_dir})

if(BREGOT_HAS_CUDA)
  set_target_properties(bregot_cuda PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS bregot_cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
if(BREGOT_COMMAND)
  file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(bregot_command PROPERTIES INSTALL_RPATH $ORIGIN/${to_library})
  install(TARGETS bregot_command)
endif()
