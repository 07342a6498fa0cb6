# What every part of the library needs.
add_library(bregot_internal INTERFACE)
target_include_directories(bregot_internal INTERFACE ${PROJECT_SOURCE_DIR}
                           ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(bregot_internal INTERFACE BREGOT_VERSION="${PROJECT_VERSION}")

add_library(bregot_simd INTERFACE)
target_link_libraries(bregot_simd INTERFACE bregot_internal hwy::hwy)
target_compile_definitions(bregot_simd INTERFACE ${BREGOT_UNUSED_TARGETS})
target_compile_options(bregot_simd INTERFACE -fno-math-errno)

bregot_add_objects(bregot_cpu_kernels bregot_simd cpu/interleaved.cpp cpu/learners.cpp cpu/meta.cpp
                   cpu/partial_rounds.cpp cpu/threads.cpp cpu/transport.cpp cpu/variational.cpp)
target_link_libraries(bregot_cpu_kernels PRIVATE OpenMP::OpenMP_CXX)
bregot_compile_per_job(bregot_cpu_kernels cpu/kernels.cpp bregot_simd Rounds Normalise)

if(BREGOT_HAS_CUDA)
  add_library(bregot_device INTERFACE)
  target_link_libraries(bregot_device INTERFACE bregot_internal)
  # The shared mathematics uses std::array, whose members are constexpr but not __device__.
  target_compile_options(bregot_device INTERFACE --expt-relaxed-constexpr)

  bregot_add_objects(bregot_cuda_kernels bregot_device cuda/chunks.cu cuda/learners.cu
                     cuda/long_rows.cu cuda/meta.cu cuda/transport.cu cuda/variational.cu)
  bregot_compile_per_job(bregot_cuda_kernels cuda/kernels.cu bregot_device Rounds Normalise)
  bregot_compile_per_job(bregot_cuda_kernels cuda/extended.cu bregot_device Rounds)
endif()
