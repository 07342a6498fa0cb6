# What the library's own code and the CUDA module's need.
add_library(bregot_internal INTERFACE)
target_include_directories(bregot_internal INTERFACE ${PROJECT_SOURCE_DIR}
                           ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(bregot_internal INTERFACE BREGOT_VERSION="${PROJECT_VERSION}")

add_library(bregot_simd INTERFACE)
target_link_libraries(bregot_simd INTERFACE bregot_internal hwy::hwy)
set(unused_targets
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
target_compile_definitions(bregot_simd INTERFACE ${unused_targets})
target_compile_options(bregot_simd INTERFACE -fno-math-errno)

add_library(bregot SHARED
  aggregator.cpp array.cpp bounds.cpp context.cpp cuda_loader.cpp divergence.cpp ledger.cpp
  loss.cpp normaliser.cpp operand.cpp prior.cpp priors.cpp purses.cpp rule_state.cpp settings.cpp
  status.cpp
  view.cpp cpu/backend.cpp cpu/crew.cpp cpu/dispatch.cpp cpu/transport.cpp cpu/transport_runner.cpp
  transport/cost.cpp transport/cost_model.cpp transport/device_cost.cpp transport/rule.cpp
  transport/sinkhorn.cpp transport/transport_step.cpp)
target_sources(bregot PRIVATE cpu/blas.cpp cpu/learner_runner.cpp cpu/learners.cpp
  learners/dense.cpp learners/ensemble.cpp learners/evaluator.cpp learners/indexed.cpp
  learners/learner_set.cpp learners/posterior.cpp)
target_sources(bregot PRIVATE cpu/variational.cpp variational/gaussian.cpp variational/linear.cpp
  variational/model.cpp variational/quadrature.cpp variational/recipe.cpp variational/state.cpp)
target_sources(bregot PRIVATE cpu/panel.cpp panel/panel.cpp panel/recipes.cpp panel/ridge.cpp)
target_sources(bregot PRIVATE checkpoint/aggregator_fields.cpp checkpoint/file.cpp
  checkpoint/format.cpp checkpoint/setting_fields.cpp checkpoint/variational_fields.cpp)
add_library(bregot::bregot ALIAS bregot)
set(report_pages report/chart.cpp report/cost_card.cpp report/fit_report.cpp
  report/history_bytes.cpp report/page.cpp report/run_section.cpp report/weight_cards.cpp)
target_sources(bregot PRIVATE ${report_pages} report/history.cpp report/report.cpp)
set_source_files_properties(${report_pages} PROPERTIES COMPILE_OPTIONS -O1) # They run once.
target_sources(bregot PRIVATE cpu/bundles.cpp)
bregot_compile_per_job(bregot cpu/kernels.cpp bregot_simd Rounds Normalise)
target_sources(bregot PRIVATE bregman/newton.cpp bregman/objective.cpp bregman/step.cpp
               pac_bayes.cpp)
add_subdirectory(oracle)
# The command shares it.
add_library(bregot_system OBJECT system/replacement.cpp)
set_target_properties(bregot_system PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(bregot_system PRIVATE bregot_internal fmt::fmt)
target_sources(bregot PRIVATE $<TARGET_OBJECTS:bregot_system>)
target_compile_features(bregot PUBLIC cxx_std_20)
target_compile_definitions(bregot PRIVATE BREGOT_CUDA_MODULE="libbregot_cuda.so")
target_include_directories(bregot PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(bregot PRIVATE $<BUILD_INTERFACE:bregot_simd> fmt::fmt OpenMP::OpenMP_CXX
                      ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_link_options(bregot PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(bregot PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# For programs that compile their own mathematics into the kernels, whose sources are installed too.
add_library(bregot_experimental INTERFACE)
add_library(bregot::experimental ALIAS bregot_experimental)
set_target_properties(bregot_experimental PROPERTIES EXPORT_NAME experimental)
target_include_directories(bregot_experimental INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/bregot/experimental/sources>)
target_compile_definitions(bregot_experimental INTERFACE BREGOT_VERSION="${PROJECT_VERSION}"
                           "$<$<COMPILE_LANGUAGE:CXX>:${unused_targets}>")
target_compile_options(bregot_experimental INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno>
                       $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
target_link_libraries(bregot_experimental INTERFACE bregot)
