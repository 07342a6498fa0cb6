# `cpack`: a tarball of the install and, on Debian and its relatives, a .deb.

set(CPACK_GENERATOR TGZ)
find_program(BREGOT_SHLIBDEPS dpkg-shlibdeps)
if(BREGOT_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_FILE_NAME bregot-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT "The bregot project" CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION "The C++ library with its headers and CMake package, and the command.")
set(CPACK_STRIP_FILES ON)
# Everything but the Python package.
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} bregot Unspecified /)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
get_target_property(soversion bregot SOVERSION)
set(control ${PROJECT_BINARY_DIR}/deb)
file(WRITE ${control}/shlibs "libbregot ${soversion} bregot (>= ${PROJECT_VERSION})\n")
file(WRITE ${control}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libopenblas0) # Opened at run time.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libhwy-dev) # For bregot::experimental.
if(BREGOT_HAS_CUDA) # cuBLAS is opened at run time too. These are NVIDIA's name for it, and Debian's.
  string(APPEND CPACK_DEBIAN_PACKAGE_SUGGESTS
         ", libcublas-${CUDAToolkit_VERSION_MAJOR}-${CUDAToolkit_VERSION_MINOR}"
         " | libcublas${CUDAToolkit_VERSION_MAJOR}")
endif()

include(CPack)
# CPack's source package would take the build folders too. `git archive` and the sdist do that job.
file(REMOVE ${PROJECT_BINARY_DIR}/CPackSourceConfig.cmake)
