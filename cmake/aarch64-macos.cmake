# Cross-compiles for macOS 13 or later on Apple silicon, by Zig, which brings the system's headers:
#
#   cmake -B build/macos --toolchain cmake/aarch64-macos.cmake -DSWATH_BUILD_CLI=OFF
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(zig_target aarch64-macos.13.0)
include(${CMAKE_CURRENT_LIST_DIR}/zig.cmake)

# Zig has its own names for CPUs. No Mac is older than this one.
set(SWATH_BASELINE_FLAGS -mcpu=apple_m1)
