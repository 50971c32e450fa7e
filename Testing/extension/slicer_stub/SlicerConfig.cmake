# Stands in for a Slicer build tree. Like Slicer's own macro, this one copies each listed file to its own relative
# path under the folder of scripted modules, and installs that folder whole. So ".." loses a file here too.
set(Slicer_USE_FILE ${CMAKE_CURRENT_LIST_DIR}/Nothing.cmake)
set(Slicer_EXTENSION_GENERATE_CONFIG ${Slicer_USE_FILE})
set(Slicer_EXTENSION_CPACK ${Slicer_USE_FILE})

function(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(MODULE "WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  if(MODULE_UNPARSED_ARGUMENTS OR NOT MODULE_NAME)
    message(FATAL_ERROR "Bad arguments: ${ARGN}")
  endif()
  set(modules ${CMAKE_BINARY_DIR}/lib/Slicer-5.12/qt-scripted-modules)
  foreach(file IN LISTS MODULE_SCRIPTS MODULE_RESOURCES)
    configure_file(${CMAKE_CURRENT_SOURCE_DIR}/${file} ${modules}/${file} COPYONLY)
  endforeach()
  install(DIRECTORY ${modules} DESTINATION lib/Slicer-5.12)
endfunction()
