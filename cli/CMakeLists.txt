add_folder(. KNOWS explain fabric spank_jobs ROOT input.cpp options.cpp ENTRIES health.cpp main.cpp retest.cpp)
add_executable(ib-preflight health.cpp main.cpp retest.cpp)
target_link_libraries(ib-preflight PRIVATE cli)

set(version_text "ib-preflight ${PROJECT_VERSION}")
if(Slurm_FOUND)
  string(APPEND version_text " (plugin for Slurm ${Slurm_VERSION})")
endif()
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS "IBP_VERSION_TEXT=\"${version_text}\"")

install(TARGETS ib-preflight)
