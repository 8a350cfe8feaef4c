add_folder(text ROOT text.cpp)
add_folder(os KNOWS text Threads::Threads ${CAP_LIBRARY})
add_folder(model KNOWS text)
add_folder(settings KNOWS model os)
add_folder(limits KNOWS settings)

add_folder(probe/sysfs KNOWS model os)
add_folder(probe/verbs KNOWS model os ${CMAKE_DL_LIBS})
add_folder(probe/job KNOWS model os)
add_folder(probe/privileged KNOWS model os probe_sysfs)
add_folder(probe KNOWS probe_sysfs probe_verbs probe_job)

# These two are one layer: `judge` applies the rules for variables, which use its census of ports.
add_folder(judge KNOWS settings judge_variables)
add_folder(judge/variables KNOWS judge)
add_folder(judge/health KNOWS judge)

add_folder(report KNOWS judge launch)
add_folder(launch KNOWS limits probe probe_privileged report judge_health)
add_folder(fleet KNOWS report)
add_folder(explain KNOWS report)

add_folder(fabric/pmi KNOWS settings ${CMAKE_DL_LIBS})
add_folder(fabric/plan KNOWS judge)
add_folder(fabric/traffic KNOWS fabric_plan probe_verbs)
add_folder(fabric KNOWS fabric_pmi fabric_traffic fleet)
