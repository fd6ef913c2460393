# For each tier that a supported compiler or its assembler may not know, a function that uses it.
# The tier's source files are skipped by SWATH_CANNOT_BUILD_<TIER> if that does not compile.
set(probe_avx_vnni [[void probe() { asm volatile("%{vex%} vpdpbusd %%ymm0, %%ymm1, %%ymm2" :); }]])
set(probe_amx [[void probe() { asm volatile("tdpbusd %%tmm0, %%tmm1, %%tmm2" :); }]])
set(probe_neon_bf16 [[void probe() { asm(".arch_extension bf16\n bfmmla v0.4s, v1.8h, v2.8h"); }]])
set(probe_sme [[void probe() { asm(".arch_extension sme\n fmopa za0.s, p0/m, p0/m, z0.s, z1.s"); }]])
set(probe_sve [[
  #include <arm_sve.h>
  __attribute__((target("arch=armv8.2-a+sve+i8mm"))) void probe() {
    volatile auto sum = svaddv(svptrue_b32(), svmmla(svdup_s32(0), svdup_s8(1), svdup_s8(1)));
  }]])

# The answer is kept in the cache, as SWATH_COMPILES_<tier>.
function(swath_probe_tier name result)
  if(DEFINED probe_${name} AND NOT DEFINED SWATH_COMPILES_${name})
    set(source ${CMAKE_CURRENT_BINARY_DIR}/probes/${name}.cc)
    file(WRITE ${source} "${probe_${name}}\n")
    set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
    try_compile(SWATH_COMPILES_${name} ${CMAKE_CURRENT_BINARY_DIR}/probes ${source}
                COMPILE_DEFINITIONS -w)
  endif()
  if(DEFINED probe_${name})
    set(${result} ${SWATH_COMPILES_${name}} PARENT_SCOPE)
  else()
    set(${result} TRUE PARENT_SCOPE)
  endif()
endfunction()
