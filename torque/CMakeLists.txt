add_folder(. KNOWS root launch_answer ROOT job.cpp mom.cpp ENTRIES prologue.cpp)
target_include_directories(torque PUBLIC .)
add_executable(prologue prologue.cpp)
set(command "${CMAKE_INSTALL_FULL_BINDIR}/ib-preflight")
file(RELATIVE_PATH command_from_here "${CMAKE_INSTALL_FULL_LIBEXECDIR}/ib-preflight" "${command}")
target_compile_definitions(prologue PRIVATE IBP_COMMAND="${command}" IBP_COMMAND_FROM_HERE="${command_from_here}"
  IBP_LAUNCH="${launch_program}")
target_link_libraries(prologue PRIVATE torque)
install(TARGETS prologue DESTINATION "${CMAKE_INSTALL_LIBEXECDIR}/ib-preflight")
