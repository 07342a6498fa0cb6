# `bregot fit` shares these, and runs them on a table that stays on disk.
add_library(bregot_solvers OBJECT solvers/basis.cpp solvers/interior_point.cpp
  solvers/linear_model.cpp solvers/newton.cpp solvers/normal_equations.cpp solvers/scaling.cpp)
set_target_properties(bregot_solvers PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(bregot_solvers PRIVATE bregot_internal)

target_sources(bregot PRIVATE barrier.cpp convex.cpp linear.cpp path.cpp record.cpp
               $<TARGET_OBJECTS:bregot_solvers>)
