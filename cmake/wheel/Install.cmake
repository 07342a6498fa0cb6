# The wheel's layout, in place of cmake/Install.cmake:
#   bregot/_core.*.so   bregot/bin/bregot   bregot/lib/*.so   _bregot_command.py

function(install_in_wheel target folder)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${ARGN}")
  install(TARGETS ${target} DESTINATION bregot/${folder} COMPONENT python)
  set(binaries ${binaries} $<TARGET_FILE:${target}> PARENT_SCOPE)
endfunction()

# One file, since a wheel has no links, and a name that no installed libbregot can stand in for.
set_property(TARGET bregot PROPERTY VERSION)
set_property(TARGET bregot PROPERTY SOVERSION)
set_property(TARGET bregot PROPERTY OUTPUT_NAME bregot-wheel)
install_in_wheel(bregot lib $ORIGIN)
install_in_wheel(bregot_python . $ORIGIN/lib)
if(BREGOT_COMMAND)
  install_in_wheel(bregot_command bin $ORIGIN/../lib)
  install(FILES ${CMAKE_CURRENT_LIST_DIR}/_bregot_command.py DESTINATION . COMPONENT python)
endif()
if(BREGOT_HAS_CUDA)
  # NVIDIA's wheels come first: if bregot loads before PyTorch, PyTorch must still get its own runtime.
  # They share one folder from CUDA 13 on, and had one each before.
  set(folders cu${CUDAToolkit_VERSION_MAJOR} cuda_runtime cublas cusolver)
  list(TRANSFORM folders REPLACE ".+" "$ORIGIN/../../nvidia/\\0/lib")
  install_in_wheel(bregot_cuda lib $ORIGIN ${folders} ${CUDAToolkit_LIBRARY_DIR} /usr/local/cuda/lib64)
endif()

find_program(BREGOT_PATCHELF patchelf REQUIRED)
install(CODE "set(binaries \"${binaries}\")
              set(patchelf \"${BREGOT_PATCHELF}\")
              include(\"${CMAKE_CURRENT_LIST_DIR}/Bundle.cmake\")" COMPONENT python)
include(${CMAKE_CURRENT_LIST_DIR}/Licences.cmake)
