# add_folder(PATH [KNOWS target...] [ROOT file...] [ENTRIES file...])
#
# A folder is a library, named as its path with '_' for '/', that links only the folders that it may
# know. The files after ROOT can run as root, and also go into the library `root`, which knows no
# other. Those after ENTRIES are where a program starts as root, and then calls either kind of code.
# They stay out of both libraries.
add_library(root STATIC)
set_target_properties(root PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(root PUBLIC Threads::Threads ${CAP_LIBRARY} ${CMAKE_DL_LIBS})

# A static library hides what it lacks until a program is linked, so a test build links each alone.
function(link_alone name objects)
  if(BUILD_TESTING)
    add_library(${name}_alone MODULE ${objects})
    set_target_properties(${name}_alone PROPERTIES LINKER_LANGUAGE CXX)
    target_link_libraries(${name}_alone PRIVATE ${ARGN})
    # Slurm's functions are there only once it has loaded the plugin.
    set(slurms slurm_error spank_get_item spank_option_getopt spank_option_register spank_remote spank_setenv)
    list(TRANSFORM slurms PREPEND LINKER:--ignore-unresolved-symbol=)
    target_link_options(${name}_alone PRIVATE LINKER:--no-undefined,--no-gc-sections ${slurms})
  endif()
endfunction()

function(add_folder path)
  cmake_parse_arguments(PARSE_ARGV 1 folder "" "" "KNOWS;ROOT;ENTRIES")
  cmake_path(SET path NORMALIZE "${CMAKE_CURRENT_SOURCE_DIR}/${path}/")
  file(RELATIVE_PATH name "${PROJECT_SOURCE_DIR}" "${path}")
  string(REGEX REPLACE "^common/|/$" "" name "${name}")
  string(REPLACE / _ name "${name}")
  list(TRANSFORM folder_ROOT PREPEND "${path}")
  list(TRANSFORM folder_ENTRIES PREPEND "${path}")
  file(GLOB sources CONFIGURE_DEPENDS "${path}*.cpp")
  list(REMOVE_ITEM sources "" ${folder_ROOT} ${folder_ENTRIES})

  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${name} PUBLIC ${folder_KNOWS})
  if(sources)
    set(objects $<TARGET_OBJECTS:${name}>)
  endif()
  if(folder_ROOT)
    add_library(${name}_as_root OBJECT ${folder_ROOT})
    list(APPEND objects $<TARGET_OBJECTS:${name}_as_root>)
    target_sources(${name} PRIVATE $<TARGET_OBJECTS:${name}_as_root>)
    target_sources(root PRIVATE $<TARGET_OBJECTS:${name}_as_root>)
    set_property(TARGET root APPEND PROPERTY OBJECTS $<TARGET_OBJECTS:${name}_as_root>)
  endif()
  set_property(TARGET root APPEND PROPERTY FILES ${folder_ROOT} ${folder_ENTRIES})
  link_alone(${name} "${objects}" ${folder_KNOWS})
endfunction()
