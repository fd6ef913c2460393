foreach(example build_network classify_video)
  add_executable(${example} ${example}.cc)
  target_link_libraries(${example} PRIVATE swath)
endforeach()

if(TARGET swath_io)
  add_executable(track_points track_points.cc)
  target_link_libraries(track_points PRIVATE swath_io)

  file(GLOB sources CONFIGURE_DEPENDS clean_page/*.cc)
  add_executable(clean_page ${sources})
  target_link_libraries(clean_page PRIVATE swath_io)
  set_target_properties(clean_page PROPERTIES UNITY_BUILD ${SWATH_UNITY_BUILD})
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/clean_page)
  set_source_files_properties(clean_page/embedded.cc PROPERTIES
                              COMPILE_DEFINITIONS DEMO_FOLDER="${folder}"
                              OBJECT_DEPENDS "${folder}/cleaner.onnx;${folder}/page.png")
endif()
