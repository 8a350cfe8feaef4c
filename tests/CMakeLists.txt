option(IBP_LAB "Build the lab's doubles and its MPI program" OFF)
option(IBP_FUZZ "Build the libFuzzer target (Clang)" OFF)
set(IBP_CAPTURES "" CACHE PATH "A folder of .tar.gz captures of healthy nodes, which must all pass")

if(IBP_LAB)
  add_subdirectory(lab/helpers)
endif()

add_library(simulation STATIC EXCLUDE_FROM_ALL bench/simulation.cpp)
target_include_directories(simulation PUBLIC bench)
target_link_libraries(simulation PUBLIC fabric spank_jobs)
add_executable(fabric_scale EXCLUDE_FROM_ALL bench/fabric_scale.cpp)
target_link_libraries(fabric_scale PRIVATE simulation)
add_executable(fragments EXCLUDE_FROM_ALL bench/fragments.cpp)
target_link_libraries(fragments PRIVATE explain)

add_library(properties STATIC EXCLUDE_FROM_ALL fuzz/properties.cpp fuzz/fabric_messages.cpp
  fuzz/findings.cpp fuzz/histories.cpp fuzz/job_logs.cpp fuzz/job_settings.cpp)
target_include_directories(properties PUBLIC fuzz)
target_link_libraries(properties PUBLIC explain simulation torque)
if(IBP_FUZZ)
  add_executable(fuzz fuzz/fuzz.cpp)
  target_link_libraries(fuzz PRIVATE properties)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()

find_package(GTest CONFIG QUIET)
if(NOT TARGET GTest::gmock_main)
  message(STATUS "No GoogleTest with GoogleMock: the unit tests are not built")
  return()
endif()
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources} ../spank/plugin/shared_decision.cpp)
# Each test file has a namespace of its own, so that several can be compiled as one.
set_target_properties(unit_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 9)
set_source_files_properties(unit/verbs_double.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(unit_tests ib-preflight)
target_include_directories(unit_tests PRIVATE "${PROJECT_SOURCE_DIR}/spank/plugin")
file(GENERATE OUTPUT root-files CONTENT "$<JOIN:$<TARGET_PROPERTY:root,FILES>,\n>")
target_compile_definitions(unit_tests PRIVATE IBP_ROOT_FILES="${CMAKE_CURRENT_BINARY_DIR}/root-files"
  IBP_SOURCE="${PROJECT_SOURCE_DIR}" IBP_CAPTURES="${IBP_CAPTURES}"
  IBP_COMMAND_FOLDER="$<TARGET_FILE_DIR:ib-preflight>")
target_compile_options(unit_tests PRIVATE -O0 -U_FORTIFY_SOURCE)
target_link_libraries(unit_tests PRIVATE properties GTest::gmock_main)
# So that they fail to link wherever the fuzzer, whose instrumentation keeps every function, would.
target_link_options(unit_tests PRIVATE LINKER:--no-gc-sections)
include(GoogleTest)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
