option(IBP_LAB "Build the lab's doubles and its MPI program" OFF)
option(IBP_FUZZ "Build the libFuzzer target (Clang)" OFF)
set(IBP_CAPTURES "" CACHE PATH "A folder of .tar.gz captures of healthy nodes, which must all pass")

if(IBP_LAB)
  add_subdirectory(lab/helpers)
endif()

add_library(properties STATIC EXCLUDE_FROM_ALL fuzz/properties.cpp)
target_include_directories(properties PUBLIC fuzz)
target_link_libraries(properties PUBLIC summary torque)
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
add_executable(unit_tests unit/command_test.cpp unit/judge_test.cpp unit/launch_test.cpp unit/limits_test.cpp
  unit/manual_test.cpp unit/property_test.cpp unit/settings_test.cpp unit/summary_test.cpp
  unit/supervisor_test.cpp unit/support.cpp)
add_dependencies(unit_tests ib-preflight)
target_include_directories(unit_tests PRIVATE "${PROJECT_SOURCE_DIR}/spank")
target_compile_definitions(unit_tests PRIVATE IBP_SOURCE="${PROJECT_SOURCE_DIR}" IBP_CAPTURES="${IBP_CAPTURES}"
  IBP_COMMAND_FOLDER="$<TARGET_FILE_DIR:ib-preflight>")
target_compile_options(unit_tests PRIVATE -O0 -U_FORTIFY_SOURCE)
target_link_libraries(unit_tests PRIVATE properties GTest::gmock_main)
include(GoogleTest)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
