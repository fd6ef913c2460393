# Cross-compiles for 32-bit Arm Linux with NEON, with Debian's or Ubuntu's g++-arm-linux-gnueabihf:
#
#   cmake -B build/arm32 --toolchain cmake/arm-linux-gnueabihf.cmake -DSWATH_BUILD_CLI=OFF
#
# The result needs a core with VFPv4, such as a Cortex-A7. ctest runs it under qemu-user.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR armv7l)
set(CMAKE_CXX_COMPILER arm-linux-gnueabihf-g++ -mfpu=neon-vfpv4 -mfp16-format=ieee)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-arm -L /usr/arm-linux-gnueabihf)
