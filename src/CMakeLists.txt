swath_find_header(SWATH_HIGHWAY_DIR hwy/highway.h libhwy-dev)
if(SWATH_MODELS)
  swath_find_header(SWATH_PROTOZERO_DIR protozero/pbf_reader.hpp libprotozero-dev)
endif()
find_package(Threads REQUIRED)

include(${PROJECT_SOURCE_DIR}/cmake/tiers.cmake)
swath_check_choices(SWATH_WITHOUT_TYPES float16 bfloat16 uint16)
list(JOIN built_tiers "\",\"" quoted_tiers)

add_library(swath_internal INTERFACE)
target_include_directories(swath_internal INTERFACE . ${PROJECT_SOURCE_DIR}/include)
target_include_directories(swath_internal SYSTEM INTERFACE ${SWATH_HIGHWAY_DIR} ${SWATH_PROTOZERO_DIR})
target_compile_definitions(swath_internal INTERFACE "SWATH_BUILT_TIERS=\"${quoted_tiers}\"")
foreach(tier IN LISTS beyond_the_compiler)
  string(TOUPPER ${tier} tier)
  target_compile_definitions(swath_internal INTERFACE SWATH_CANNOT_BUILD_${tier})
endforeach()
if(swath_architecture STREQUAL arm32)
  target_compile_definitions(swath_internal INTERFACE SWATH_ARM32)
endif()
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  target_compile_definitions(swath_internal INTERFACE _FILE_OFFSET_BITS=64)
endif()
if(SWATH_WITHOUT_TYPES)
  list(JOIN SWATH_WITHOUT_TYPES "\",\"" quoted_types)
  target_compile_definitions(swath_internal INTERFACE "SWATH_WITHOUT_TYPES=\"${quoted_types}\"")
endif()
target_link_libraries(swath_internal INTERFACE swath_exact_flags Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
include(os/sources.cmake)
set(without_models ${CMAKE_CURRENT_SOURCE_DIR}/graph/without_models.cc)
if(SWATH_MODELS)
  list(REMOVE_ITEM sources ${without_models})
else()
  file(GLOB_RECURSE model_sources graph/*.cc onnx/*.cc)
  list(REMOVE_ITEM sources ${model_sources})
  list(APPEND sources ${without_models})
endif()
include(${PROJECT_SOURCE_DIR}/cmake/opencl.cmake)
set(simd_sources ${sources})
list(FILTER simd_sources INCLUDE REGEX "_simd\\.cc$")
list(FILTER sources EXCLUDE REGEX "_simd\\.cc$")

# GCC 12 loses SVE's types when it reads a precompiled header.
set(sve_sources ${simd_sources})
list(FILTER sve_sources INCLUDE REGEX "/sve_[^/]*$")
set_source_files_properties(${sve_sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# These are optimised for size. A warm run either never calls them, or spends its time in a driver.
set(loading_pattern "/src/(onnx/|graph/(passes|expansions)/|kernels/catalog|opencl/([a-z]+/)?)[^/]*$")
set(loading_sources ${sources})
list(FILTER loading_sources INCLUDE REGEX ${loading_pattern})
list(FILTER sources EXCLUDE REGEX ${loading_pattern})
add_library(swath_common OBJECT ${sources})
add_library(swath_loading OBJECT ${loading_sources})
target_compile_options(swath_loading PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-Os>)
foreach(library swath_common swath_loading)
  target_link_libraries(${library} PRIVATE swath_internal)
  target_precompile_headers(${library} PRIVATE ${swath_standard_headers})
  swath_compile_by_folder(${library})
endforeach()
set_source_files_properties(ops/machine.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_DEFINITIONS SWATH_VERSION="${PROJECT_VERSION}")
set(objects $<TARGET_OBJECTS:swath_common>)

# Adds these sources to `objects`, compiled into the namespace `name` as the rows of the tier `isa`.
#
# No flag names a tier: with one, an inline function built for a high tier could be the copy that
# the linker keeps for everyone. Highway sets the target for each kernel function instead.
function(swath_add_kernels library name isa target)
  add_library(${library} OBJECT ${ARGN})
  target_link_libraries(${library} PRIVATE swath_internal)
  target_compile_definitions(${library} PRIVATE
    HWY_DISABLE_PCLMUL_AES SWATH_TIER=${name} SWATH_TIER_ISA=${isa})
  target_precompile_headers(${library} PRIVATE ${swath_standard_headers} kernels/highway.h)
  target_compile_options(${library} PRIVATE $<$<CONFIG:Checked>:-O1>)
  if(name STREQUAL portable)
    # Highway refuses this target before GCC 12.3, whose analysis of aliases miscompiles it.
    target_compile_definitions(${library} PRIVATE
      HWY_COMPILE_ONLY_EMU128 HWY_BROKEN_EMU128=0 SWATH_HWY_TARGET=${target})
    target_compile_options(${library} PRIVATE -fno-strict-aliasing)
  elseif(name STREQUAL neon)
    target_compile_definitions(${library} PRIVATE HWY_COMPILE_ONLY_STATIC)
    # Scheduling before registers are assigned hoists loads until a full register tile spills.
    target_compile_options(${library} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
  else()
    target_compile_definitions(${library} PRIVATE
      HWY_COMPILE_ONLY_STATIC HWY_BASELINE_TARGETS=${target} SWATH_HWY_TARGET=${target})
  endif()
  if(name STREQUAL avx512 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # GCC warns about its own intrinsics, and a precompiled header loses Highway's pragma for that.
    target_compile_options(${library} PRIVATE -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
  set(objects ${objects} $<TARGET_OBJECTS:${library}> PARENT_SCOPE)
endfunction()

foreach(tier IN LISTS highway_tiers)
  string(REPLACE "," ";" tier ${tier})
  list(POP_FRONT tier name isa target)
  if(NOT name IN_LIST built_tiers)
    continue()
  endif()
  set(tier_sources ${simd_sources})
  if(name STREQUAL neon AND swath_architecture STREQUAL arm32)
    # Armv7 has no lanes of float64, so the families that use them take the portable code.
    set(with_float64 ${simd_sources})
    list(FILTER with_float64 INCLUDE REGEX "/(fft|range|roi|statistics)_simd\\.cc$")
    list(REMOVE_ITEM tier_sources ${with_float64})
    swath_add_kernels(swath_tier_neon_float64 portable ${isa} HWY_EMU128 ${with_float64})
  endif()
  swath_add_kernels(swath_tier_${name} ${name} ${isa} ${target} ${tier_sources})
endforeach()

# These come last, since the linker keeps the first copy of an inline function.
list(APPEND objects $<TARGET_OBJECTS:swath_loading>)

add_library(swath ${objects})
add_library(swath::swath ALIAS swath)
set_target_properties(swath PROPERTIES LINKER_LANGUAGE CXX)

# The tests link this to reach internals, and the Python module to stand alone.
add_library(swath_static STATIC EXCLUDE_FROM_ALL ${objects})
set_target_properties(swath_static PROPERTIES LINKER_LANGUAGE CXX)

foreach(library swath swath_static)
  target_compile_features(${library} PUBLIC cxx_std_20)
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} ${swath_atomic_library})
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
