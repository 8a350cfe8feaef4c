option(IBP_LAB "Build the lab's doubles and its MPI program" OFF)
if(IBP_LAB)
  add_subdirectory(lab/helpers)
endif()
