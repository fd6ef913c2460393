# What the toolchain files that use Zig's Clang have in common. They set `zig_target` first.
find_program(SWATH_ZIG NAMES zig python-zig REQUIRED DOC "Zig, as from `pip install ziglang`")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SWATH_ZIG)

set(CMAKE_C_COMPILER ${SWATH_ZIG} cc)
set(CMAKE_CXX_COMPILER ${SWATH_ZIG} c++)
foreach(language C CXX)
  # Unlike other compilers, Zig adds debug information and run-time checks unless it is told not to.
  set(CMAKE_${language}_FLAGS_INIT "-target ${zig_target} -g0 -fno-sanitize=undefined")
  # `ar q` appends, and the linker would take the oldest copy of each object.
  set(CMAKE_${language}_CREATE_STATIC_LIBRARY "<CMAKE_COMMAND> -E rm -f <TARGET>"
      "\"${SWATH_ZIG}\" ar qcs <TARGET> <OBJECTS>")
endforeach()
