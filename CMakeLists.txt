cmake_minimum_required(VERSION 3.22)
project(swath VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Neural-network and image operators for Arm and x86 CPUs")

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
  option(BUILD_SHARED_LIBS "Build libswath.so rather than libswath.a" ON)
endif()
option(SWATH_BUILD_CLI "Build the swath command" ${PROJECT_IS_TOP_LEVEL})
option(SWATH_BUILD_EXAMPLES "Build the examples" OFF)
option(SWATH_BUILD_PYTHON "Build the Python package" OFF)
option(SWATH_MODELS "Build the model runtime: ONNX files and graphs" ON)
set(SWATH_WITHOUT_TYPES "" CACHE STRING "Element types to build no kernels for")
option(SWATH_UNITY_BUILD "Compile the files of a folder together, which is quicker from scratch" ON)
option(SWATH_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Outside the kernels, -O3 only adds size and build time.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
add_compile_options(-Wall -Wextra -Wno-psabi -Wno-missing-field-initializers
                    $<$<BOOL:${SWATH_WERROR}>:-Werror>)

# Most of a small file's compile time goes in parsing these, so each target precompiles them.
# That would defeat a compiler cache.
set(swath_standard_headers <algorithm> <array> <atomic> <cmath> <cstring> <functional> <map>
    <memory> <mutex> <optional> <span> <stdexcept> <string> <unordered_map> <variant> <vector>)
if(CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/exact_flags.cmake)
include(cmake/unity.cmake)
add_subdirectory(src)
include(cmake/install.cmake)

if(SWATH_BUILD_CLI)
  add_subdirectory(cli)
endif()
if(SWATH_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(SWATH_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  add_executable(swath_fit_costs bench/fit_costs.cc)
  target_link_libraries(swath_fit_costs PRIVATE swath_static swath_internal)
endif()
