# find_package(swath) gives the target swath::swath.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/swath-targets.cmake)
