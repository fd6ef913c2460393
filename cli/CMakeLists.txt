swath_find_package(JPEG libjpeg-dev)
swath_find_package(PNG libpng-dev)
swath_find_header(SWATH_EXIF_DIR libexif/exif-data.h libexif-dev)
swath_find_library(SWATH_EXIF_LIBRARY exif libexif-dev)
swath_find_header(SWATH_CLI11_DIR CLI/CLI.hpp libcli11-dev)
swath_find_header(SWATH_JSON_DIR nlohmann/json.hpp nlohmann-json3-dev)

# Files and the console. The demo uses these too.
file(GLOB sources CONFIGURE_DEPENDS io/*.cc)
add_library(swath_io STATIC ${sources})
target_include_directories(swath_io PUBLIC .)
target_include_directories(swath_io SYSTEM PRIVATE ${SWATH_EXIF_DIR})
target_link_libraries(swath_io PUBLIC swath swath_exact_flags
                      PRIVATE JPEG::JPEG PNG::PNG ${SWATH_EXIF_LIBRARY})
if(MINGW)
  enable_language(RC)
  target_sources(swath_io INTERFACE io/windows.rc)
elseif(WIN32)
  target_sources(swath_io INTERFACE io/windows.manifest)
endif()
# The macros of <windows.h> clash with libjpeg's types.
set_source_files_properties(io/system.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(swath_cli ${sources})
target_include_directories(swath_cli SYSTEM PRIVATE ${SWATH_CLI11_DIR} ${SWATH_JSON_DIR})
target_link_libraries(swath_cli PRIVATE swath_io)
set_target_properties(swath_cli PROPERTIES OUTPUT_NAME swath)
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  install(TARGETS swath_cli DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
elseif(SWATH_INSTALL)
  set_target_properties(swath_cli PROPERTIES INSTALL_RPATH ${swath_library_from_bin})
  install(TARGETS swath_cli)
endif()

# The JSON and flag libraries are slow to compile: do each once, and do not optimise the flags.
set_target_properties(swath_io swath_cli PROPERTIES UNITY_BUILD ${SWATH_UNITY_BUILD}
                      UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(swath_cli PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)
