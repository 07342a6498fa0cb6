# What every part of the library needs.
add_library(bregot_internal INTERFACE)
target_include_directories(bregot_internal INTERFACE ${PROJECT_SOURCE_DIR}
                           ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(bregot_internal INTERFACE BREGOT_VERSION="${PROJECT_VERSION}")

add_library(bregot_simd INTERFACE)
target_link_libraries(bregot_simd INTERFACE bregot_internal hwy::hwy)
target_compile_definitions(bregot_simd INTERFACE ${BREGOT_UNUSED_TARGETS})
target_compile_options(bregot_simd INTERFACE -fno-math-errno)

bregot_add_objects(bregot_cpu_kernels bregot_simd cpu/learners.cpp cpu/forecast/meta.cpp
                   cpu/partial_rounds.cpp cpu/ridge.cpp cpu/sinkhorn_layer.cpp cpu/threads.cpp
                   cpu/transport.cpp cpu/variational.cpp)
target_link_libraries(bregot_cpu_kernels PRIVATE OpenMP::OpenMP_CXX)
bregot_compile_per_job(bregot_cpu_kernels cpu/kernels.cpp bregot_simd Rounds Normalise)
bregot_compile_per_job(bregot_cpu_kernels cpu/forecast/short_rounds.cpp bregot_simd Meta)
bregot_compile_per_job(bregot_cpu_kernels cpu/normaliser_layer.cpp bregot_simd NormaliserLayer)
# The compiler must not fuse operations by itself here. It might do so in only one of two paths that a lane
# takes because of its neighbours.
add_library(bregot_lanes INTERFACE)
target_link_libraries(bregot_lanes INTERFACE bregot_simd)
target_compile_options(bregot_lanes INTERFACE -ffp-contract=off)
# Otherwise GCC copies structs of vectors in pieces of 16 bytes, and a load of a whole one then waits.
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-mmove-max=512 BREGOT_HAS_MOVE_MAX)
if(BREGOT_HAS_MOVE_MAX)
  target_compile_options(bregot_lanes INTERFACE -mmove-max=512 -mstore-max=512
                         --param=sra-max-scalarization-size-Ospeed=4096)
  set_source_files_properties(cpu/forecast/short_rounds.cpp PROPERTIES COMPILE_OPTIONS
                              --param=sra-max-scalarization-size-Ospeed=4096)
endif()
bregot_compile_per_job(bregot_cpu_kernels cpu/interleaved/interleaved.cpp bregot_lanes Rounds Meta Normalise)
bregot_add_objects(bregot_cpu_combine bregot_lanes cpu/combine.cpp)
bregot_add_objects(bregot_cpu_calibration bregot_lanes cpu/calibration.cpp)
target_sources(bregot_cpu_kernels INTERFACE $<TARGET_OBJECTS:bregot_cpu_combine>
               $<TARGET_OBJECTS:bregot_cpu_calibration>)

if(BREGOT_HAS_CUDA)
  add_library(bregot_device INTERFACE)
  target_link_libraries(bregot_device INTERFACE bregot_internal)
  # The shared mathematics uses std::array, whose members are constexpr but not __device__.
  target_compile_options(bregot_device INTERFACE --expt-relaxed-constexpr)

  bregot_add_objects(bregot_cuda_kernels bregot_device cuda/calibration.cu cuda/chunks.cu cuda/clouds.cu
                     cuda/combine.cu cuda/cost_table.cu cuda/learner_quantiles.cu cuda/learners.cu
                     cuda/long_rounds.cu cuda/long_rows.cu cuda/meta.cu cuda/ridge.cu
                     cuda/sinkhorn.cu cuda/sinkhorn_layer.cu cuda/step_batch.cu cuda/transpose.cu
                     cuda/variational.cu)
  # Without fused operations it gives the CPU's bits.
  set_source_files_properties(cuda/combine.cu PROPERTIES COMPILE_OPTIONS --fmad=false)
  bregot_compile_per_job(bregot_cuda_kernels cuda/kernels.cu bregot_device Rounds Normalise)
  bregot_compile_per_job(bregot_cuda_kernels cuda/normaliser_layer.cu bregot_device NormaliserLayer)
  bregot_compile_per_job(bregot_cuda_kernels cuda/extended.cu bregot_device Rounds)
  bregot_compile_per_job(bregot_cuda_kernels cuda/threads.cu bregot_device Rounds Meta)

  # A transport kernel for each family of tasks and of costs.
  foreach(tasks sinkhorn steps sweeps)
    foreach(costs dense line)
      set(part bregot_cuda_transport_${costs}_${tasks})
      bregot_add_objects(${part} bregot_device cuda/transport.cu)
      target_compile_definitions(${part} PRIVATE BREGOT_TASKS=${tasks} BREGOT_COSTS=${costs})
      target_sources(bregot_cuda_kernels INTERFACE $<TARGET_OBJECTS:${part}>)
    endforeach()
  endforeach()
endif()
