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

# Sets `variable` to the folder that holds `header`.
function(swath_find_header variable header package)
  # Headers alone serve a cross build too.
  find_path(${variable} ${header} CMAKE_FIND_ROOT_PATH_BOTH)
  if(NOT ${variable})
    swath_missing("<${header}>" ${package})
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
