# These need an OpenCL driver, whose compiler takes most of their time, so they are a program of
# their own. `./dev opencl` builds and runs it.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(swath_opencl_tests EXCLUDE_FROM_ALL ${sources})
target_link_libraries(swath_opencl_tests PRIVATE swath_test_support)
target_compile_options(swath_opencl_tests PRIVATE -O0)
swath_compile_by_folder(swath_opencl_tests)
