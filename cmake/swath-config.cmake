# find_package(swath) gives the targets swath::swath and, for the C interface alone, swath::c.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/swath-targets.cmake)
