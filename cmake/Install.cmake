# `cmake --install`, and the package that `find_package(bregot)` reads.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/bregot)
install(TARGETS bregot bregot_experimental EXPORT bregot)
install(DIRECTORY include/bregot TYPE INCLUDE)
# The experimental headers compile the rounds.
install(DIRECTORY kernels/common kernels/simplex kernels/rounds kernels/cpu kernels/cuda
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/bregot/experimental/sources/kernels
        FILES_MATCHING PATTERN *.hpp PATTERN *.cuh)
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
