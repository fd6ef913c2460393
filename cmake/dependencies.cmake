# Finds dependencies. None is vendored or downloaded; a missing one is named by its Debian package.

function(swath_missing what package)
  message(FATAL_ERROR "Swath needs ${what}. On Debian or Ubuntu: apt-get install ${package}")
endfunction()

function(swath_check_choices option)
  foreach(value IN LISTS ${option})
    if(NOT value IN_LIST ARGN)
      message(FATAL_ERROR "${option} has '${value}'; the choices are ${ARGN}")
    endif()
  endforeach()
endfunction()

# Sets `variable` to a folder that holds `header`, which is named as LIBRARY/FILE.
#
# The host's copy of such headers serves a cross build too, but the C library beside it must not.
# So there the folder is one in the build tree, which holds only a link to LIBRARY.
function(swath_find_header variable header package)
  find_path(${variable} ${header} PATHS /usr/local/include /usr/include CMAKE_FIND_ROOT_PATH_BOTH)
  if(NOT ${variable})
    swath_missing("<${header}>" ${package})
  endif()
  set(alone ${PROJECT_BINARY_DIR}/headers/${variable})
  if(CMAKE_CROSSCOMPILING AND NOT ${variable} STREQUAL alone)
    string(REGEX MATCH "^[^/]+" library ${header})
    file(MAKE_DIRECTORY ${alone})
    file(CREATE_LINK ${${variable}}/${library} ${alone}/${library} SYMBOLIC)
    set(${variable} ${alone} PARENT_SCOPE)
  endif()
endfunction()

function(swath_find_library variable name package)
  find_library(${variable} ${name})
  if(NOT ${variable})
    swath_missing(lib${name} ${package})
  endif()
endfunction()

macro(swath_find_package name package)
  find_package(${name} QUIET ${ARGN})
  if(NOT ${name}_FOUND)
    swath_missing(${name} ${package})
  endif()
endmacro()
