swath_find_package(Python python3-dev 3.10 COMPONENTS Interpreter Development.Module
                   ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "Swath's Python package needs nanobind: pip install nanobind")
endif()

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cc)
if(SKBUILD_SABI_COMPONENT)
  set(stable_abi STABLE_ABI)
endif()
nanobind_add_module(_swath NB_SUPPRESS_WARNINGS NOSTRIP ${stable_abi} ${sources})
target_link_libraries(_swath PRIVATE swath_static swath_exact_flags)
swath_compile_by_folder(_swath)
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    set_target_properties(${library} PROPERTIES UNITY_BUILD ${SWATH_UNITY_BUILD}
                          UNITY_BUILD_BATCH_SIZE 0)
  endif()
endforeach()
install(TARGETS _swath LIBRARY DESTINATION swath COMPONENT python EXCLUDE_FROM_ALL)

# Makes the build folder's python/ importable, for the tests and the benchmarks.
set(package ${CMAKE_CURRENT_BINARY_DIR}/swath)
set_target_properties(_swath PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/swath swath/*.py)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/swath/${module} ${package}/${module}
       COPY_ON_ERROR SYMBOLIC)
endforeach()

# The stubs are read off the module itself, which a cross build cannot load.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(TARGET _swath POST_BUILD COMMAND ${Python_EXECUTABLE}
                     ${CMAKE_CURRENT_SOURCE_DIR}/bindings/write_stubs.py ${CMAKE_CURRENT_BINARY_DIR})
  install(FILES ${package}/_swath.pyi DESTINATION swath COMPONENT python EXCLUDE_FROM_ALL)
endif()
