add_library(torque STATIC job.cpp mom.cpp refusal_file.cpp)
target_include_directories(torque PUBLIC .)
target_link_libraries(torque PUBLIC launch)

add_executable(prologue prologue.cpp)
target_link_libraries(prologue PRIVATE torque)
install(TARGETS prologue DESTINATION "${CMAKE_INSTALL_LIBEXECDIR}/ib-preflight")
