# Which GPU code to build.

# Sets `result` to the machine code for every card in `cards`, which is what nvidia-smi prints, that
# is also in `known`, which is what nvcc lists. A newer card gets none, and compiles the PTX.
function(bregot_codes_for_cards result cards known)
  string(REGEX MATCHALL "sm_[0-9]+" known "${known}")
  string(REPLACE "\n" ";" cards "${cards}")
  set(codes "")
  foreach(card ${cards})
    if(NOT card MATCHES "^([0-9]+)\\.([0-9])$")
      continue()
    endif()
    set(code sm_${CMAKE_MATCH_1}${CMAKE_MATCH_2})
    if(card VERSION_LESS 7.5)
      message(STATUS "bregot: the ${code} card is too old; the kernels need sm_75")
    elseif(code IN_LIST known)
      list(APPEND codes ${code})
    else()
      message(STATUS "bregot: this nvcc does not know the ${code} card, which will compile the PTX")
    endif()
  endforeach()
  list(REMOVE_DUPLICATES codes)
  set(${result} "${codes}" PARENT_SCOPE)
endfunction()

# Sets `result` to nvcc's flags for the machine code in `codes`, and for the PTX `ptx`, which by
# default is the oldest that the codes are made from. All code from sm_80 on is made from one PTX,
# which CMake's list of architectures cannot say, since each further PTX nearly doubles the build.
function(bregot_code_flags result codes ptx)
  set(flags "")
  set(oldest compute_80)
  foreach(code ${codes})
    if(code STREQUAL "sm_75")
      set(oldest compute_75)
      list(APPEND flags --generate-code=arch=compute_75,code=${code})
    else()
      list(APPEND flags --generate-code=arch=compute_80,code=${code})
    endif()
  endforeach()
  if(NOT ptx)
    set(ptx ${oldest})
  endif()
  set(${result} ${flags} --generate-code=arch=${ptx},code=${ptx} PARENT_SCOPE)
endfunction()

# Those flags for the options BREGOT_CUDA_CODE and BREGOT_CUDA_PTX, or else for this machine's cards.
function(bregot_cuda_flags result nvcc)
  set(codes ${BREGOT_CUDA_CODE})
  set(ptx ${BREGOT_CUDA_PTX})
  if(NOT codes)
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                    OUTPUT_VARIABLE cards ERROR_QUIET)
    execute_process(COMMAND ${nvcc} --list-gpu-code OUTPUT_VARIABLE known ERROR_QUIET)
    bregot_codes_for_cards(codes "${cards}" "${known}")
  endif()
  if(NOT codes)  # The card is unknown, so every one must be able to run it.
    set(codes sm_80)
    if(NOT ptx)
      set(ptx compute_75)
    endif()
  endif()
  bregot_code_flags(flags "${codes}" "${ptx}")
  set(${result} ${flags} PARENT_SCOPE)
endfunction()
