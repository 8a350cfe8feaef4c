add_folder(jobs KNOWS fabric launch ROOT drain.cpp exit_hook.cpp prolog.cpp retest.cpp slurm.cpp)

# It names the command by its full path, since Slurm gives a prolog no PATH.
install(CODE "
  set(command \"${CMAKE_INSTALL_BINDIR}/ib-preflight\")
  cmake_path(ABSOLUTE_PATH command BASE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}\")
  configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/jobs/slurm-prolog.in\" \"${CMAKE_CURRENT_BINARY_DIR}/slurm-prolog\" @ONLY)")
install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/slurm-prolog" DESTINATION "${CMAKE_INSTALL_LIBEXECDIR}/ib-preflight")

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
file(RELATIVE_PATH launch_from_plugin "${full_plugin_dir}" "${launch_program}")
cmake_path(REPLACE_FILENAME IBP_SCANCEL scontrol OUTPUT_VARIABLE scontrol)

include_directories(SYSTEM "${Slurm_INCLUDE_DIR}")
add_compile_definitions(IBP_COMMAND="${command}" IBP_COMMAND_FROM_PLUGIN="${command_from_plugin}"
  IBP_LAUNCH="${launch_program}" IBP_LAUNCH_FROM_PLUGIN="${launch_from_plugin}"
  IBP_SCANCEL="${IBP_SCANCEL}" IBP_SCONTROL="${scontrol}")
# The plugin knows only root's code and answers, so the judge and the probe cannot get into slurmstepd.
add_folder(plugin KNOWS root launch_answer ROOT option.cpp step.cpp ENTRIES plugin.cpp)
add_library(ib_preflight MODULE plugin/plugin.cpp)
set_target_properties(ib_preflight PROPERTIES PREFIX "" LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/plugin/exports.map")
target_link_libraries(ib_preflight PRIVATE spank_plugin)
target_link_options(ib_preflight PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/plugin/exports.map")
install(TARGETS ib_preflight DESTINATION "${plugin_dir}")

# By its full path, so that it is found whatever Slurm's PluginDir is.
install(CODE "
  set(plugin \"${plugin_dir}/ib_preflight.so\")
  cmake_path(ABSOLUTE_PATH plugin BASE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}\")
  configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/plugin/plugstack.conf.in\" \"${CMAKE_CURRENT_BINARY_DIR}/plugstack.conf\")")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/plugstack.conf" DESTINATION "${CMAKE_INSTALL_DATADIR}/ib-preflight")
