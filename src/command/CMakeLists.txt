add_library(bregot_command_settings INTERFACE)
target_include_directories(bregot_command_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}
                           ${PROJECT_SOURCE_DIR})
target_link_libraries(bregot_command_settings INTERFACE
  bregot::bregot CLI11::CLI11 FastFloat::fast_float fmt::fmt nlohmann_json::nlohmann_json
  utf8proc::utf8proc)

# A benchmark times the reader alone.
bregot_add_objects(bregot_command_reader bregot_command_settings)
bregot_add_unit(bregot_command_reader table table/*.cpp)

# These run once and are slow to optimise, CLI11 most of all.
bregot_add_objects(bregot_command_options bregot_command_settings)
bregot_add_unit(bregot_command_options options options/*.cpp info.cpp)
target_compile_options(bregot_command_options PRIVATE -O0)

add_executable(bregot_command main.cpp json.cpp)
set_target_properties(bregot_command PROPERTIES OUTPUT_NAME bregot)
bregot_add_unit(bregot_command state state/*.cpp output/*.cpp system/*.cpp)
bregot_add_unit(bregot_command run run/*.cpp)
bregot_add_unit(bregot_command fit fit/*.cpp)
bregot_add_unit(bregot_command oracle oracle/*.cpp)
bregot_add_unit(bregot_command combine combine/*.cpp)
bregot_add_unit(bregot_command route route/*.cpp)
file(READ combine/converter.py converter_source)
configure_file(combine/converter_source.hpp.in generated/converter_source.hpp @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS combine/converter.py)
target_include_directories(bregot_command PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
# bregot_system is all that it has of the library beside the public API. The options come last, so
# that the linker takes no unoptimised copy of an inline function that others have too.
target_link_libraries(bregot_command PRIVATE
  bregot_command_settings bregot_command_reader bregot_command_options bregot_system)
