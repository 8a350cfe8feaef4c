# What goes into the lab's guest beside the product. A plain `cmake --install` leaves it out.
add_library(faults MODULE faults.cpp)
target_include_directories(faults SYSTEM PRIVATE "${VERBS_INCLUDE_DIR}")
target_link_libraries(faults PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS faults DESTINATION lib/lab COMPONENT lab EXCLUDE_FROM_ALL)

add_executable(floor floor.cpp)
target_link_libraries(floor PRIVATE ibverbs)
install(TARGETS floor DESTINATION lib/lab COMPONENT lab EXCLUDE_FROM_ALL)

add_executable(ask ask.cpp)
target_link_libraries(ask PRIVATE os)
target_compile_definitions(ask PRIVATE IBP_LAUNCH="${launch_program}")
install(TARGETS ask DESTINATION lib/lab COMPONENT lab EXCLUDE_FROM_ALL)

add_executable(nccl-ring nccl_ring.cpp)
target_link_libraries(nccl-ring PRIVATE ${CMAKE_DL_LIBS})
# NCCL needs the newer libstdc++ that comes with it.
set_target_properties(nccl-ring PROPERTIES INSTALL_RPATH /opt/nccl)
install(TARGETS nccl-ring DESTINATION lib/lab COMPONENT lab EXCLUDE_FROM_ALL)

add_custom_target(lab DEPENDS ask faults floor nccl-ring ib-preflight ib_preflight launch_program prologue man)

add_library(spank_pyxis MODULE enter_image.cpp)
set_target_properties(spank_pyxis PROPERTIES PREFIX "")
target_include_directories(spank_pyxis SYSTEM PRIVATE "${Slurm_INCLUDE_DIR}")
add_dependencies(lab spank_pyxis)
install(TARGETS spank_pyxis DESTINATION lib/lab COMPONENT lab EXCLUDE_FROM_ALL)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  add_executable(allreduce allreduce.cpp)
  target_link_libraries(allreduce PRIVATE MPI::MPI_CXX)
  add_dependencies(lab allreduce)
  install(TARGETS allreduce DESTINATION lib/lab COMPONENT lab EXCLUDE_FROM_ALL)
endif()
