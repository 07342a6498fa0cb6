# Fails if LIBRARY exports a name that the public HEADERS do not declare, or a class's private state.

file(GLOB_RECURSE headers ${HEADERS}/*.hpp)
set(declared "barrier(")  # The kernels that programs compile call it.
foreach(header ${headers})
  file(READ ${header} text)
  string(APPEND declared "${text}")
endforeach()

execute_process(COMMAND ${NM} --dynamic --demangle --defined-only --format=just-symbols ${LIBRARY}
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE "\\[abi:[a-z0-9]+\\]" "" symbols "${symbols}")
string(REGEX MATCHALL "[^\n]+" symbols "${symbols}")
if(NOT symbols)
  message(FATAL_ERROR "${LIBRARY} exports nothing")
endif()

foreach(symbol ${symbols})
  string(REGEX REPLACE "(<[a-z ]+>)?\\(.*" "" name "${symbol}")
  string(REGEX REPLACE "operator.*" "operator" name "${name}")
  string(REGEX MATCH "[A-Za-z0-9_]+$" last "${name}")
  string(FIND "${declared}" "${last}" place)
  if(NOT name MATCHES "bregot::" OR name MATCHES "::State::" OR place EQUAL -1)
    message(SEND_ERROR "exported by accident: ${symbol}")
  endif()
endforeach()
