if(CMAKE_CROSSCOMPILING)
  # GoogleTest is rarely installed for the target, but Debian ships its source.
  find_path(SWATH_GOOGLETEST_DIR src/gtest-all.cc PATHS /usr/src/googletest/googletest
            NO_CMAKE_FIND_ROOT_PATH)
  if(NOT SWATH_GOOGLETEST_DIR)
    swath_missing("GoogleTest's source" googletest)
  endif()
  add_library(gtest_main STATIC ${SWATH_GOOGLETEST_DIR}/src/gtest-all.cc
              ${SWATH_GOOGLETEST_DIR}/src/gtest_main.cc)
  target_include_directories(gtest_main SYSTEM PUBLIC ${SWATH_GOOGLETEST_DIR}/include
                             PRIVATE ${SWATH_GOOGLETEST_DIR})
  target_compile_options(gtest_main PRIVATE -O0)
  add_library(GTest::gtest_main ALIAS gtest_main)
else()
  swath_find_package(GTest libgtest-dev)
endif()

# As in src/os/, a folder that is named for a system is built only there.
file(GLOB_RECURSE support CONFIGURE_DEPENDS support/*.cc reference/*.cc)
list(FILTER support EXCLUDE REGEX "${swath_other_systems}")
add_library(swath_test_support OBJECT ${support})
target_include_directories(swath_test_support PUBLIC .)
target_link_libraries(swath_test_support PUBLIC swath_static swath_internal GTest::gtest_main)
target_compile_options(swath_test_support PRIVATE $<$<CONFIG:Checked,Debug>:-O1>)
swath_compile_by_folder(swath_test_support)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cc)
list(FILTER sources EXCLUDE REGEX "${swath_other_systems}")
list(FILTER sources EXCLUDE REGEX "/tests/opencl/[^/]*$")
add_executable(swath_tests ${sources})
target_link_libraries(swath_tests PRIVATE swath_test_support)
target_precompile_headers(swath_tests PRIVATE ${swath_standard_headers} <gtest/gtest.h>)
swath_compile_by_folder(swath_tests)
# The time goes in the references and the library; optimising the tests would only slow the build.
target_compile_options(swath_tests PRIVATE -O0)
if(MINGW)
  # The C++ library's DLL would keep its own `operator new`, whose calls the tests could not count.
  target_link_options(swath_tests PRIVATE -static)
endif()

add_subdirectory(fuzz)
if(SWATH_OPENCL)
  add_subdirectory(opencl)
endif()

if(WIN32 AND BUILD_SHARED_LIBS)
  add_executable(swath_exits os/windows/exits.cc)
  target_link_libraries(swath_exits PRIVATE swath)
  add_test(NAME swath_exits COMMAND swath_exits)
  set_tests_properties(swath_exits PROPERTIES TIMEOUT 60)
endif()

add_test(NAME swath_tests COMMAND swath_tests)
