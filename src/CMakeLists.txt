add_library(bregot SHARED)
add_library(bregot::bregot ALIAS bregot)
bregot_add_unit(bregot core core/*.cpp core/checkpoint/*.cpp backends/*.cpp backends/cpu/*.cpp)
bregot_add_unit(bregot solvers solvers/*.cpp solvers/transport/*.cpp)
bregot_add_unit(bregot layers solvers/layers/*.cpp)
bregot_add_unit(bregot bregman solvers/bregman/*.cpp)
bregot_add_unit(bregot oracle solvers/oracle/*.cpp solvers/oracle/linear_model/*.cpp)
bregot_add_unit(bregot rules rules/*.cpp)
bregot_add_unit(bregot models models/*.cpp models/learners/*.cpp models/variational/*.cpp)
bregot_add_unit(bregot streams streams/*.cpp)
bregot_add_unit(bregot combine streams/combine/*.cpp)
bregot_add_unit(bregot row_log streams/row_log/*.cpp)
bregot_add_unit(bregot route_log streams/route_log/*.cpp)
bregot_add_unit(bregot screening screening/*.cpp)
# Without fused operations, the router's loops give the same bits at any vector width.
bregot_add_objects(bregot_route "bregot_internal;fmt::fmt")
bregot_add_unit(bregot_route route streams/route/*.cpp)
target_compile_options(bregot_route PRIVATE -ffp-contract=off -fno-math-errno)
target_sources(bregot PRIVATE $<TARGET_OBJECTS:bregot_route>)
# A page is written once, so it is optimised less.
bregot_add_objects(bregot_report "bregot_internal;fmt::fmt;utf8proc::utf8proc")
bregot_add_unit(bregot_report report report/*.cpp)
target_compile_options(bregot_report PRIVATE -O1)
target_sources(bregot PRIVATE $<TARGET_OBJECTS:bregot_report>)
# Only this file sees Eigen. It is built with -O2 to keep its compile time down.
bregot_add_objects(bregot_dense "bregot_internal;Eigen3::Eigen" core/dense/dense.cpp)
target_compile_definitions(bregot_dense PRIVATE EIGEN_MPL2_ONLY)
target_compile_options(bregot_dense PRIVATE $<$<AND:$<CONFIG:Release>,$<NOT:$<BOOL:${BREGOT_SANITIZE}>>>:-O2>)
target_sources(bregot PRIVATE $<TARGET_OBJECTS:bregot_dense>)
# The command shares these.
bregot_add_objects(bregot_system "bregot_internal;fmt::fmt;utf8proc::utf8proc"
                   core/files/contents.cpp core/files/permissions.cpp core/files/replacement.cpp
                   core/text/dates.cpp core/text/text.cpp)
target_sources(bregot PRIVATE $<TARGET_OBJECTS:bregot_system>)
target_compile_features(bregot PUBLIC cxx_std_20)
target_compile_definitions(bregot PRIVATE BREGOT_CUDA_MODULE="libbregot_cuda.so")
target_include_directories(bregot PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(bregot PRIVATE $<BUILD_INTERFACE:bregot_simd> $<BUILD_INTERFACE:bregot_cpu_kernels>
                      fmt::fmt OpenMP::OpenMP_CXX utf8proc::utf8proc ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_link_options(bregot PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(bregot PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)

if(BREGOT_HAS_CUDA)
  add_library(bregot_cuda MODULE backends/cuda/backend.cpp)
  target_link_libraries(bregot_cuda PRIVATE bregot bregot_cuda_kernels bregot_internal fmt::fmt
                        CUDA::cudart ${CMAKE_DL_LIBS})
  target_link_options(bregot_cuda PRIVATE
                      LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
endif()

# For programs that compile their own mathematics into the kernels, whose sources are installed too.
add_library(bregot_experimental INTERFACE)
add_library(bregot::experimental ALIAS bregot_experimental)
set_target_properties(bregot_experimental PROPERTIES EXPORT_NAME experimental)
target_include_directories(bregot_experimental INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/bregot/experimental/sources>)
target_compile_definitions(bregot_experimental INTERFACE BREGOT_VERSION="${PROJECT_VERSION}"
                           "$<$<COMPILE_LANGUAGE:CXX>:${BREGOT_UNUSED_TARGETS}>")
target_compile_options(bregot_experimental INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno>
                       $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
target_link_libraries(bregot_experimental INTERFACE bregot)
