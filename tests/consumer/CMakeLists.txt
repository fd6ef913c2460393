# Someone else's project, which uses an installed Swath or, with -DFROM_SOURCE=ON, builds its own.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)
include(CTest)

if(FROM_SOURCE)
  add_subdirectory(../.. swath)
else()
  find_package(swath 0.1 REQUIRED)
endif()

add_executable(consumer ../../examples/build_network.cc)
target_link_libraries(consumer PRIVATE swath::swath)

add_executable(left_out EXCLUDE_FROM_ALL left_out.cc)
target_link_libraries(left_out PRIVATE swath::swath)
