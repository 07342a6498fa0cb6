# Run at install: copies the libraries that `binaries` link into the wheel. Each gets a name of its
# own, as auditwheel would give it, so that it and another package's copy never replace each other.

set(package $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/bregot)
set(CMAKE_GET_RUNTIME_DEPENDENCIES_PLATFORM linux+elf)
file(GET_RUNTIME_DEPENDENCIES MODULES ${binaries} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|cudart|bregot-wheel)\\.so")

set(renames)
foreach(library ${libraries})
  get_filename_component(name ${library} NAME)
  file(SHA256 ${library} hash)
  string(SUBSTRING ${hash} 0 8 hash)
  string(REPLACE .so -${hash}.so own_name ${name})
  set(copy ${package}/lib/${own_name})
  file(COPY_FILE ${library} ${copy})
  file(CHMOD ${copy} PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  execute_process(COMMAND ${patchelf} --set-soname ${own_name} ${copy} COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${patchelf} --set-rpath $ORIGIN ${copy} COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND renames --replace-needed ${name} ${own_name})
endforeach()

if(renames)
  file(GLOB installed ${package}/*.so ${package}/lib/* ${package}/bin/*)
  foreach(file ${installed})
    execute_process(COMMAND ${patchelf} ${renames} ${file} COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
endif()
