# Someone else's project, which uses an installed Swath or, with -DFROM_SOURCE=ON, builds its own.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)
include(CTest)

if(HOST_FLAGS)
  add_compile_options(${HOST_FLAGS})
  add_link_options(${HOST_FLAGS})
  add_library(host_math INTERFACE IMPORTED)
  target_compile_options(host_math INTERFACE -fassociative-math -fno-signed-zeros -fno-trapping-math)
  link_libraries(host_math)
endif()

if(FROM_SOURCE)
  add_subdirectory(../.. swath)
else()
  find_package(swath 0.1 REQUIRED)
endif()

add_executable(consumer ../../examples/build_network.cc)
target_link_libraries(consumer PRIVATE swath::swath)

foreach(program left_out delicate)
  add_executable(${program} EXCLUDE_FROM_ALL ${program}.cc)
  target_link_libraries(${program} PRIVATE swath::swath)
endforeach()
