find_package(Threads REQUIRED)
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
# Headers only: libibverbs is loaded at run time, and only by the probe.
find_path(VERBS_INCLUDE_DIR infiniband/verbs.h REQUIRED)

# A folder is a library that links only the folders that it may know. A static library hides what
# it lacks until a program is linked, so a test build also links each one alone.
function(add_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 folder "" "" KNOWS)
  file(GLOB sources CONFIGURE_DEPENDS "${name}/*.cpp")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC .)
  target_link_libraries(${name} PUBLIC ${folder_KNOWS})
  if(BUILD_TESTING)
    add_library(${name}_alone MODULE $<TARGET_OBJECTS:${name}>)
    target_link_libraries(${name}_alone PRIVATE ${folder_KNOWS})
    target_link_options(${name}_alone PRIVATE LINKER:--no-undefined,--no-gc-sections)
  endif()
endfunction()

add_folder(text)
add_folder(os KNOWS text Threads::Threads)
add_folder(model KNOWS text)
add_folder(settings KNOWS model os)
add_folder(limits KNOWS settings)
add_folder(probe KNOWS model os ${CMAKE_DL_LIBS})
add_folder(judge KNOWS settings)
add_folder(report KNOWS judge)
add_folder(preflight KNOWS limits probe report)
add_folder(fabric KNOWS probe judge)

target_compile_definitions(report PRIVATE IBP_VERSION="${PROJECT_VERSION}")
target_include_directories(model SYSTEM PUBLIC "${JSON_INCLUDE_DIR}")
target_include_directories(probe SYSTEM PUBLIC "${VERBS_INCLUDE_DIR}")
