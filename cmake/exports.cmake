# What the library shows to programs. docs/c.md says what stays compatible.

# The libraries that a C compiler does not link by itself.
set(swath_cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER swath_cxx_runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|c\\+\\+abi|m)$")
list(REMOVE_DUPLICATES swath_cxx_runtime)

if(BUILD_SHARED_LIBS)
  # This counts the C interface's incompatible changes, and not the releases.
  set_target_properties(swath PROPERTIES SOVERSION 1)
  target_link_libraries(swath PRIVATE swath_exact_flags)
  if(WIN32)
    set_property(DIRECTORY src APPEND PROPERTY COMPILE_DEFINITIONS SWATH_BUILDING_DLL)
  elseif(NOT APPLE)
    set(version_script ${PROJECT_BINARY_DIR}/exports.map)
    configure_file(cmake/exports.map.in ${version_script} @ONLY)
    target_link_options(swath PRIVATE LINKER:--no-undefined
                        LINKER:--version-script=${version_script})
    set_target_properties(swath PROPERTIES LINK_DEPENDS ${version_script})
  endif()
else()
  foreach(library IN LISTS swath_cxx_runtime)
    target_link_libraries(swath INTERFACE $<$<LINK_LANGUAGE:C>:${library}>)
  endforeach()
endif()

# The same library, for programs that must not be raised to C++20.
add_library(swath_c INTERFACE)
add_library(swath::c ALIAS swath_c)
set_target_properties(swath_c PROPERTIES EXPORT_NAME c)
target_link_libraries(swath_c INTERFACE $<LINK_ONLY:swath>)
target_include_directories(swath_c INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
