file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ib-preflight ${sources})
target_link_libraries(ib-preflight PRIVATE explain fabric spank_jobs)

set(version_text "ib-preflight ${PROJECT_VERSION}")
if(Slurm_FOUND)
  string(APPEND version_text " (plugin for Slurm ${Slurm_VERSION})")
endif()
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS "IBP_VERSION_TEXT=\"${version_text}\"")

install(TARGETS ib-preflight)

# It names the command by its full path, since Slurm gives a prolog no PATH.
install(CODE "
  set(command \"${CMAKE_INSTALL_BINDIR}/ib-preflight\")
  cmake_path(ABSOLUTE_PATH command BASE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}\")
  configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/slurm-prolog.in\" \"${CMAKE_CURRENT_BINARY_DIR}/slurm-prolog\" @ONLY)")
install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/slurm-prolog" DESTINATION "${CMAKE_INSTALL_LIBEXECDIR}/ib-preflight")
