# Cross-compiles the portable tier for 64-bit RISC-V Linux, with Debian's or Ubuntu's
# g++-riscv64-linux-gnu:
#
#   cmake -B build/portable --toolchain cmake/riscv64-linux-gnu.cmake -DSWATH_BUILD_CLI=OFF
#
# ctest runs the result under qemu-user.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR riscv64)
set(CMAKE_CXX_COMPILER riscv64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-riscv64 -L /usr/riscv64-linux-gnu)
