# Puts the licences of what the wheel bundles or compiles in into its .dist-info/licenses. They come
# from the packages that the build uses, so they are those of the same versions.

set(licences ${SKBUILD_METADATA_DIR}/licenses)

# carry_licence(NAME PATTERN...): the files that the first pattern with a match has.
function(carry_licence name)
  foreach(pattern ${ARGN})
    file(GLOB files LIST_DIRECTORIES false ${pattern})
    if(files)
      break()
    endif()
  endforeach()
  if(NOT files)
    message(WARNING "No licence of ${name} was found. Add it before you give this wheel to others.")
  endif()
  foreach(file ${files})
    # Debian's notices refer to the long texts by their path.
    file(READ ${file} text)
    string(REGEX MATCHALL "/usr/share/common-licenses/[-.A-Za-z0-9]*[0-9]" texts "${text}")
    list(REMOVE_DUPLICATES texts)
    install(FILES ${file} ${texts} DESTINATION ${licences}/${name} COMPONENT python OPTIONAL)
  endforeach()
endfunction()

# Debian's folder, or else that of Fedora and Arch.
function(carry_system_licence name debian other)
  carry_licence(${name} /usr/share/doc/${debian}/copyright /usr/share/licenses/${other}/*)
endfunction()

carry_system_licence(fmt libfmt-dev fmt)
carry_system_licence(highway libhwy-dev highway)
carry_system_licence(zlib zlib1g-dev zlib*)
carry_system_licence(eigen libeigen3-dev eigen*)
carry_system_licence(utf8proc libutf8proc-dev *utf8proc)
carry_system_licence(libgomp libgomp1 *gcc*)
if(BREGOT_COMMAND)
  carry_system_licence(cli11 libcli11-dev cli11*)
  carry_system_licence(fast_float libfast-float-dev fast_float*)
  carry_system_licence(nlohmann-json nlohmann-json3-dev json-devel)
endif()

get_filename_component(nanobind ${nanobind_DIR} DIRECTORY)
carry_licence(nanobind ${nanobind}-*.dist-info/licenses/* ${nanobind}/LICENSE)
# robin-map, which nanobind compiles in, has its licence at the top of its header.
file(READ ${nanobind}/ext/robin_map/include/tsl/robin_map.h header)
string(FIND "${header}" "#ifndef" end)
string(SUBSTRING "${header}" 0 ${end} notice)
file(WRITE ${PROJECT_BINARY_DIR}/robin-map/LICENSE "${notice}")
carry_licence(robin-map ${PROJECT_BINARY_DIR}/robin-map/LICENSE)
