# Swath's answers depend on IEEE arithmetic in the order written, and its tiers on being compiled
# from the architecture's baseline. A parent project's flags, or CXXFLAGS, may say otherwise. These
# undo them: a linked target's options come last on the command line, and the last one wins.
include(${CMAKE_CURRENT_LIST_DIR}/architecture.cmake)
add_library(swath_exact_flags INTERFACE)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(exact_flags -fno-fast-math -fno-unsafe-math-optimizations -fno-finite-math-only
      -fno-cx-limited-range -fno-single-precision-constant -fno-allow-store-data-races)
else()
  # Clang's one option undoes all the parts, and -fno-unsafe-math-optimizations would make it treat
  # every operation as one that may trap. Its warning about overriding has had two names.
  set(exact_flags -fno-fast-math -Wno-unknown-warning-option -Wno-overriding-option
      -Wno-overriding-t-option)
endif()
# A multiply and add fuse only where the source says so.
list(APPEND exact_flags -ffp-contract=off)
if(DEFINED SWATH_BASELINE_FLAGS) # from the toolchain file of a compiler with other names for CPUs
  list(APPEND exact_flags ${SWATH_BASELINE_FLAGS})
elseif(swath_architecture STREQUAL aarch64)
  list(APPEND exact_flags -mcpu=generic -march=armv8-a)
elseif(swath_architecture STREQUAL x86_64)
  list(APPEND exact_flags -march=x86-64 -mfpmath=sse)
elseif(swath_architecture STREQUAL arm32 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(APPEND exact_flags -mfp16-format=ieee)
endif()
# As one option, since CMake would drop any that the parent has also given, earlier.
list(JOIN exact_flags " " exact_flags)
target_compile_options(swath_exact_flags INTERFACE "SHELL:${exact_flags}")

# Linking with fast math adds start-up code that makes the whole process flush denormals. Only a
# later -O undoes -Ofast.
target_link_options(swath_exact_flags INTERFACE
                    "SHELL:-fno-fast-math -fno-unsafe-math-optimizations -O2")
