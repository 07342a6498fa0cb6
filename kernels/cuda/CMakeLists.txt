add_library(bregot_device INTERFACE)
target_link_libraries(bregot_device INTERFACE bregot_internal)
# The shared mathematics uses std::array, whose members are constexpr but not __device__.
target_compile_options(bregot_device INTERFACE --expt-relaxed-constexpr)

add_library(bregot_cuda_kernels OBJECT transport.cu learners.cu variational.cu panel.cu)
set_target_properties(bregot_cuda_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(bregot_cuda_kernels PRIVATE bregot_device)

add_library(bregot_cuda MODULE backend.cpp $<TARGET_OBJECTS:bregot_cuda_kernels>)
bregot_compile_per_job(bregot_cuda kernels.cu bregot_device Rounds Normalise)
bregot_compile_per_job(bregot_cuda extended.cu bregot_device Rounds)
target_link_libraries(bregot_cuda PRIVATE bregot bregot_internal fmt::fmt CUDA::cudart ${CMAKE_DL_LIBS})
target_link_options(bregot_cuda PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/exports.map)
