# Sets `swath_architecture` to x86_64, aarch64, arm32 (with NEON) or other. It asks the compiler,
# since CMAKE_SYSTEM_PROCESSOR names the kernel's, and many boards run 32-bit programs on 64 bits.
include(CheckCXXSourceCompiles)

if(CMAKE_CXX_BYTE_ORDER STREQUAL BIG_ENDIAN)
  message(FATAL_ERROR "Swath needs a little-endian CPU, and ${CMAKE_SYSTEM_PROCESSOR} is big-endian")
endif()

function(swath_target_has result condition)
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  set(CMAKE_REQUIRED_QUIET ON)
  check_cxx_source_compiles("#if !(${condition})\n#error\n#endif\nint found;" ${result})
endfunction()

function(swath_find_architecture)
  set(test_x86_64 __x86_64__)
  set(test_aarch64 __aarch64__)
  set(test_arm32 "__arm__ && __ARM_NEON && __ARM_FEATURE_FMA")
  foreach(name x86_64 aarch64 arm32)
    swath_target_has(SWATH_TARGET_IS_${name} "${test_${name}}")
    if(SWATH_TARGET_IS_${name})
      set(swath_architecture ${name} PARENT_SCOPE)
      return()
    endif()
  endforeach()
  set(swath_architecture other PARENT_SCOPE)

  swath_target_has(SWATH_TARGET_IS_arm __arm__)
  if(SWATH_TARGET_IS_arm AND NOT SWATH_TIERS)
    message(WARNING "Building the slow portable tier only. If the board has NEON, start a new build "
                    "folder with CXXFLAGS='-march=armv7-a -mfpu=neon-vfpv4'")
  endif()
  swath_target_has(SWATH_TARGET_ROUNDS_FLOATS "__FLT_EVAL_METHOD__ == 0")
  if(NOT SWATH_TARGET_ROUNDS_FLOATS)
    message(FATAL_ERROR "Swath needs float arithmetic without excess precision. On 32-bit x86, "
                        "start a new build folder with CXXFLAGS='-msse2 -mfpmath=sse'")
  endif()
  # GCC 12 for RISC-V, for one, leaves some atomic operations to a library.
  set(CMAKE_REQUIRED_QUIET ON)
  check_cxx_source_compiles([[
    #include <atomic>
    std::atomic<char> small;
    std::atomic<long long> large;
    int main() { return small.exchange(1) + large.exchange(1); }]] SWATH_TARGET_HAS_ATOMICS)
  if(NOT SWATH_TARGET_HAS_ATOMICS)
    set(swath_atomic_library atomic PARENT_SCOPE)
  endif()
endfunction()
swath_find_architecture()
