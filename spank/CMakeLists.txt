add_folder(jobs KNOWS launch)
target_include_directories(spank_jobs PUBLIC ../cli)

if(NOT Slurm_FOUND)
  message(STATUS "No Slurm headers: the plugin is not built (see Slurm_ROOT)")
  return()
endif()

set(IBP_PLUGIN_DIR "" CACHE STRING "Where the plugin is installed; by default LIBDIR/slurm, or Debian's LIBDIR/slurm-wlm")

set(plugin_dir "${IBP_PLUGIN_DIR}")
if(NOT plugin_dir AND EXISTS /etc/debian_version AND CMAKE_INSTALL_PREFIX STREQUAL /usr AND Slurm_PREFIX STREQUAL /usr)
  set(plugin_dir "${CMAKE_INSTALL_LIBDIR}/slurm-wlm")
elseif(NOT plugin_dir)
  set(plugin_dir "${CMAKE_INSTALL_LIBDIR}/slurm")
endif()
set(command "${CMAKE_INSTALL_FULL_BINDIR}/ib-preflight")
cmake_path(ABSOLUTE_PATH plugin_dir BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" OUTPUT_VARIABLE full_plugin_dir)
file(RELATIVE_PATH command_from_plugin "${full_plugin_dir}" "${command}")
cmake_path(REPLACE_FILENAME IBP_SCANCEL scontrol OUTPUT_VARIABLE scontrol)

file(GLOB sources CONFIGURE_DEPENDS plugin/*.cpp)
add_library(ib_preflight MODULE ${sources})
set_target_properties(ib_preflight PROPERTIES PREFIX "" LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/plugin/exports.map")
target_include_directories(ib_preflight SYSTEM PRIVATE "${Slurm_INCLUDE_DIR}")
target_compile_definitions(ib_preflight PRIVATE IBP_COMMAND="${command}"
  IBP_COMMAND_FROM_PLUGIN="${command_from_plugin}" IBP_SCANCEL="${IBP_SCANCEL}" IBP_SCONTROL="${scontrol}")
target_link_libraries(ib_preflight PRIVATE launch ${CMAKE_DL_LIBS})
target_link_options(ib_preflight PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/plugin/exports.map")
install(TARGETS ib_preflight DESTINATION "${plugin_dir}")

# By its full path, so that it is found whatever Slurm's PluginDir is.
install(CODE "
  set(plugin \"${plugin_dir}/ib_preflight.so\")
  cmake_path(ABSOLUTE_PATH plugin BASE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}\")
  configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/plugin/plugstack.conf.in\" \"${CMAKE_CURRENT_BINARY_DIR}/plugstack.conf\")")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/plugstack.conf" DESTINATION "${CMAKE_INSTALL_DATADIR}/ib-preflight")
