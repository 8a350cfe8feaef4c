add_folder(text ROOT text.cpp)
add_folder(os KNOWS text Threads::Threads ${CAP_LIBRARY}
  ROOT channel.cpp child.cpp files.cpp privilege.cpp process.cpp syslog.cpp)
# Apart, so that the plugin gets none of libcap.
set_source_files_properties(os/privilege.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_folder(model KNOWS text ROOT codes.cpp limit.cpp pci.cpp)
add_folder(settings KNOWS model os ROOT hostlist.cpp load.cpp plan.cpp settings.cpp typos.cpp words.cpp)
add_folder(limits KNOWS settings ROOT limits.cpp origin.cpp)

add_folder(probe/privileged KNOWS model os ROOT history_file.cpp pci_config.cpp)
add_folder(probe/sysfs KNOWS probe_privileged)
add_folder(probe/verbs KNOWS model os ${CMAKE_DL_LIBS})
add_folder(probe/job KNOWS model os)
add_folder(probe KNOWS settings probe_sysfs probe_verbs probe_job)

# These two are one layer: `judge` applies the rules for variables, which use its census of ports.
add_folder(judge KNOWS settings judge_variables)
add_folder(judge/variables KNOWS judge)
add_folder(judge/health KNOWS judge)

add_folder(report KNOWS judge)
add_folder(launch/answer KNOWS settings)
add_folder(launch KNOWS launch_answer limits probe report judge_health ROOT launch.cpp ENTRIES main.cpp)
add_folder(fleet KNOWS report)
add_folder(explain KNOWS report)

add_folder(fabric/pmi KNOWS settings ${CMAKE_DL_LIBS})
add_folder(fabric/plan KNOWS judge)
add_folder(fabric/traffic KNOWS fabric_plan probe_verbs)
add_folder(fabric KNOWS fabric_pmi fabric_traffic fleet)

add_executable(launch_program launch/main.cpp)
set_target_properties(launch_program PROPERTIES OUTPUT_NAME launch)
target_link_libraries(launch_program PRIVATE launch)
install(TARGETS launch_program DESTINATION "${CMAKE_INSTALL_LIBEXECDIR}/ib-preflight")
