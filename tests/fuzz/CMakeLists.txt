# The targets are part of swath_tests, and with SWATH_FUZZ also three libFuzzer programs.
add_library(swath_fuzz OBJECT draw.cc image_calls.cc model.cc mutate.cc network_calls.cc npy.cc
            operators.cc product_calls.cc tensor_calls.cc ${PROJECT_SOURCE_DIR}/cli/io/npy.cc)
target_sources(swath_fuzz PRIVATE feature_calls.cc ${PROJECT_SOURCE_DIR}/cli/io/system.cc)
target_include_directories(swath_fuzz PUBLIC .. PRIVATE ${PROJECT_SOURCE_DIR}/cli)
target_link_libraries(swath_fuzz PUBLIC swath_static swath_internal)
swath_compile_by_folder(swath_fuzz)
target_compile_options(swath_fuzz PRIVATE -O0)
target_link_libraries(swath_tests PRIVATE swath_fuzz)
target_sources(swath_tests PRIVATE small_models.cc)

option(SWATH_FUZZ "Build the libFuzzer programs; ./dev fuzz has the flags" OFF)
if(SWATH_FUZZ)
  # Filling tensors and parsing for the mutator would otherwise take most of the time.
  set_source_files_properties(draw.cc mutate.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                              COMPILE_OPTIONS "-O1;-fno-sanitize-coverage=inline-8bit-counters,pc-table")
  # Checks on each pointer would multiply the unrolled kernels' size. Their accesses are still checked.
  foreach(tier sse4 avx2 avx512 neon)
    if(TARGET swath_${tier})
      target_compile_options(swath_${tier} PRIVATE -fno-sanitize-address-use-after-scope
                             -fno-sanitize=null,alignment,object-size,pointer-overflow,vptr)
    endif()
  endforeach()
  foreach(target model npy operators)
    add_executable(fuzz_${target} libfuzzer.cc)
    target_compile_definitions(fuzz_${target} PRIVATE SWATH_FUZZ_TARGET=${target})
    target_link_libraries(fuzz_${target} PRIVATE swath_fuzz)
    target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()
