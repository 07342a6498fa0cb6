# A build targets the cards that it finds.
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/CudaCode.cmake)

# The further arguments are pairs such as 80,sm_90: code, and the PTX that it is made from.
function(expect cards ptx)
  bregot_codes_for_cards(codes "${cards}" "sm_70\nsm_75\nsm_80\nsm_89\nsm_90\nsm_100\nsm_120\n")
  bregot_code_flags(flags "${codes}" "${ptx}")
  list(TRANSFORM flags REPLACE "--generate-code=arch=compute_([0-9]+),code=" "\\1,")
  if(NOT flags STREQUAL ARGN)
    message(SEND_ERROR "'${cards}' gives ${flags}, not ${ARGN}")
  endif()
endfunction()

expect("7.5\n" "" 75,sm_75 75,compute_75)
expect("9.0\n9.0\n" "" 80,sm_90 80,compute_80)
expect("9.0\n" compute_75 80,sm_90 75,compute_75)
expect("12.0\n7.5\n10.0\n" "" 80,sm_120 75,sm_75 80,sm_100 75,compute_75)
expect("7.0\n8.9\n13.0\n" "" 80,sm_89 80,compute_80)
expect("NVIDIA-SMI has failed; see 1.0 of the manual\n" compute_75 75,compute_75)
