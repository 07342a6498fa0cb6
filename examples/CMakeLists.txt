# With the tests on, each example must run and print what matches the pattern. Further
# arguments go to the example.
function(bregot_add_example name pattern)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE bregot::bregot)
  if(BREGOT_TESTS)
    add_test(NAME Example_${name} COMMAND ${name} ${ARGN})
    set_tests_properties(Example_${name} PROPERTIES LABELS example PASS_REGULAR_EXPRESSION ${pattern})
  endif()
endfunction()

bregot_add_example(correlated_learners "mirror: regret [0-9.]+ is within.*leader: regret [0-9.]+ is within")
bregot_add_example(general_algorithm "held in 500 of 500 rounds")
bregot_add_example(forecasts "mixture [0-9]\\.[0-9], best forecaster 1000\\.0")
bregot_add_example(keyed_forecasts "week 1: 105\\.0.*week 9: 10[0-3]\\.")
bregot_add_example(heavy_tails "1\\.5 degrees.*chi2 has 0\\.[0-8]")
bregot_add_example(million_learners "posterior mean 0\\.[6-9][0-9] -0\\.[3-6]" 20000)
bregot_add_example(rate_grid "rate   2\\.0000: regret +[0-9]\\.[0-9] against learner 17")
bregot_add_example(sinkhorn "W = 1\\.500, and 0\\.25.*step: 0\\.50 0\\.00 0\\.50")
bregot_add_example(transport_rules "stays: transport wins.*moves: tracking wins")
bregot_add_example(sparse_weights "euclidean +0\\.750 0\\.250 0\\.000 0\\.000")
bregot_add_example(variational_rules "simulated.(  [-a-z]+ +0\\.3[0-4][0-9].)+$")
bregot_add_example(bayesian_network
                   "network 0\\.0[0-3][0-9], linear model 0\\.[34].*and ([4-9]|[1-9][0-9])\\.[0-9] times")

bregot_add_example(energy_budget "2\\.0 +1[0-9]\\.[0-9]% +(1\\.9|2\\.0)[0-9] +2\\.00")
# No order of its threads changes the counts. Without features the best error is 18%.
bregot_add_example(route_threads
                   "20000 requests, of which 10200 wait.*1\\.([0-4][0-9]|50) joules.*[\n]([7-9]|1[0-4])\\.[0-9]% wrong")
find_package(Threads REQUIRED)
target_link_libraries(route_threads PRIVATE Threads::Threads)
bregot_add_example(own_mathematics "square loss forecasts 5\\.[2-5].*Huber's loss forecasts 2\\.[56]")
target_link_libraries(own_mathematics PRIVATE bregot::experimental)
target_compile_options(own_mathematics PRIVATE -O1) # It compiles the rounds nine times.

# Built here too, so that the compiler's and the linter's checks cover it.
add_executable(first installed/first.cpp)
target_link_libraries(first PRIVATE bregot::bregot)

add_subdirectory(demo)
