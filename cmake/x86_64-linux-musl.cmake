# Compiles for x86-64 Linux with musl and libc++, by Zig:
#
#   cmake -B build/musl --toolchain cmake/x86_64-linux-musl.cmake -DSWATH_BUILD_CLI=OFF
#
# Programs that use no shared library are linked statically, and run on any Linux.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(zig_target x86_64-linux-musl)
include(${CMAKE_CURRENT_LIST_DIR}/zig.cmake)

# Zig has its own names for CPUs. It also forbids 512-bit vectors, even to functions that are
# compiled for AVX-512, unless they are named here.
set(SWATH_BASELINE_FLAGS -mcpu=x86_64+evex512)
