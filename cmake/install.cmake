# Installs the library and its headers, with files for find_package and pkg-config.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/swath)
install(TARGETS swath swath_c EXPORT swath-targets)
install(DIRECTORY include/swath TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT swath-targets NAMESPACE swath:: DESTINATION ${package_dir})
# A later release serves any source code that an earlier one did.
write_basic_package_version_file(swath-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/swath-config.cmake ${PROJECT_BINARY_DIR}/swath-config-version.cmake
        DESTINATION ${package_dir})

# Installed files find each other by relative paths, so the prefix may be chosen late, or moved.
file(RELATIVE_PATH swath_bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
if(APPLE)
  set(swath_library_from_bin @loader_path/${swath_bin_to_lib})
else()
  set(swath_library_from_bin $ORIGIN/${swath_bin_to_lib})
endif()
file(RELATIVE_PATH swath_lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR}
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(swath_needs ${swath_cxx_runtime} ${CMAKE_DL_LIBS})
list(TRANSFORM swath_needs PREPEND -l)
list(JOIN swath_needs " " swath_needs)
configure_file(cmake/swath.pc.in swath.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/swath.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
