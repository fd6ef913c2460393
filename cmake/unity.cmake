# A small file spends most of its compile time on the headers and templates that it shares with its
# neighbours. With SWATH_UNITY_BUILD the files of one folder are compiled as one, so their local
# names must differ, except for kOp and kTypes.
function(swath_compile_by_folder target)
  if(NOT SWATH_UNITY_BUILD)
    return()
  endif()
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                        UNITY_BUILD_UNIQUE_ID SWATH_FILE UNITY_BUILD_CODE_BEFORE_INCLUDE [[
#define SWATH_PASTE(a, b) a##b
#define SWATH_LOCAL(name, file) SWATH_PASTE(name, file)
#define kOp SWATH_LOCAL(kOp_, SWATH_FILE)
#define kTypes SWATH_LOCAL(kTypes_, SWATH_FILE)]])
  # GCC takes an included source file for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()
