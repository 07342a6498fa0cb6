# A project of its own, which fetches and builds bregot:
#   cmake -S examples/fetched -B first -DCMAKE_BUILD_TYPE=Release -DBREGOT_REPOSITORY=GIT_URL
#   cmake --build first
cmake_minimum_required(VERSION 3.25)
project(first LANGUAGES CXX)

set(BREGOT_TAG main CACHE STRING "The branch, tag or commit of bregot")
include(FetchContent)
FetchContent_Declare(bregot GIT_REPOSITORY ${BREGOT_REPOSITORY} GIT_TAG ${BREGOT_TAG})
FetchContent_MakeAvailable(bregot)

add_executable(first ../installed/first.cpp)
target_link_libraries(first PRIVATE bregot::bregot)
