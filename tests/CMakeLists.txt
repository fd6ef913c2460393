swath_find_package(GTest libgtest-dev)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cc)
file(GLOB support CONFIGURE_DEPENDS support/*.cc reference/*.cc)

add_executable(swath_tests ${sources} ${support})
target_include_directories(swath_tests PRIVATE .)
target_link_libraries(swath_tests PRIVATE swath_static swath_internal GTest::gtest_main)
# The time goes in the references and the library; optimising the tests would only slow the build.
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O0)

add_test(NAME swath_tests COMMAND swath_tests)
