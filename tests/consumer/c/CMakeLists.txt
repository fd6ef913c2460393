# Someone else's project that has no C++ compiler or, with -DLANGUAGE=CXX, an old C++ without
# exceptions.
cmake_minimum_required(VERSION 3.22)
set(LANGUAGE C CACHE STRING "")
project(c_consumer ${LANGUAGE})
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 14)

find_package(swath 0.2 REQUIRED)

add_executable(consumer main.c)
set_source_files_properties(main.c PROPERTIES LANGUAGE ${LANGUAGE})
target_compile_options(consumer PRIVATE -fno-exceptions)
target_link_libraries(consumer PRIVATE swath::c)
