# Cross-compiles for 64-bit Arm Linux with Debian's or Ubuntu's g++-aarch64-linux-gnu:
#
#   cmake -B build/arm --toolchain cmake/aarch64-linux-gnu.cmake -DSWATH_BUILD_CLI=OFF
#
# ctest runs the result under qemu-user, as the processor that QEMU_CPU names.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)
