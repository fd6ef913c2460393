# Commands of ./dev for processors other than x86-64 and AArch64.

# test_cross BUILD TRIPLET QEMU...: the C++ tests, built with Debian's compiler for that triplet.
test_cross() {
  need_packages "${library_packages[@]}" googletest "g++-$2" qemu-user
  build "$1" --toolchain "cmake/$2.cmake" -DSWATH_BUILD_CLI=OFF
  SWATH_TEST_SMALL=1 gtest "${@:3}" -L "/usr/$2" "build/$1/bin/swath_tests"
}

dev_arm32() { test_cross arm32 arm-linux-gnueabihf qemu-arm -cpu cortex-a7; }

# RISC-V has no tier of its own, and none of the instructions or the float modes of those that do.
dev_portable() { test_cross portable riscv64-linux-gnu qemu-riscv64; }
