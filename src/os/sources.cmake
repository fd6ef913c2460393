# Leaves only this system's folders in `sources`. The headers here say what a system must provide:
#
#   linux/, macos/   each with posix/, which has what those two share
#   windows/
if(WIN32)
  set(other_systems "posix|linux|macos")
elseif(APPLE)
  set(other_systems "linux|windows")
elseif(CMAKE_SYSTEM_NAME MATCHES "Linux|Android")
  set(other_systems "macos|windows")
else()
  message(FATAL_ERROR "Swath builds for Linux, macOS and Windows, not for ${CMAKE_SYSTEM_NAME}")
endif()
# The tests have folders of the same names.
set(swath_other_systems "/(${other_systems})/[^/]*$" CACHE INTERNAL "")
list(FILTER sources EXCLUDE REGEX "${swath_other_systems}")

if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC spills AVX registers with aligned moves, though on Windows it never aligns the stack for
  # them. And a folder's templates need more sections than a plain object file can have.
  target_compile_options(swath_exact_flags INTERFACE -Wa,-muse-unaligned-vector-move,-mbig-obj)
endif()
