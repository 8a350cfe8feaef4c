find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp REQUIRED)

add_library(summary STATIC summary/answer.cpp summary/differences.cpp summary/fleet.cpp summary/fleet_json.cpp
  summary/fleet_text.cpp summary/launches.cpp summary/log_line.cpp summary/roll.cpp summary/sections.cpp
  summary/splicer.cpp summary/sweep.cpp)
target_include_directories(summary PUBLIC .)
target_link_libraries(summary PUBLIC preflight)

file(GLOB slurm_sources CONFIGURE_DEPENDS slurm/*.cpp)
add_library(slurm_commands STATIC ${slurm_sources})
target_include_directories(slurm_commands PUBLIC .)
target_link_libraries(slurm_commands PUBLIC preflight)
cmake_path(GET IBP_SCANCEL PARENT_PATH slurm_programs)
target_compile_definitions(slurm_commands PRIVATE IBP_SLURM_PROGRAMS="${slurm_programs}")

file(GLOB explain_sources CONFIGURE_DEPENDS explain/*.cpp)
add_library(explain STATIC ${explain_sources})
target_include_directories(explain PUBLIC .)
target_link_libraries(explain PUBLIC preflight)

add_library(fabric_command STATIC fabric/job_report.cpp fabric/step.cpp)
target_link_libraries(fabric_command PUBLIC fabric slurm_commands summary)

add_executable(ib-preflight main.cpp check.cpp config.cpp first_release.cpp health.cpp launch.cpp options.cpp run.cpp
  site.cpp slurm_prolog.cpp fabric/command.cpp summary/command.cpp)
target_include_directories(ib-preflight SYSTEM PRIVATE "${CLI11_INCLUDE_DIR}")
target_link_libraries(ib-preflight PRIVATE explain fabric_command summary)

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
