cmake_minimum_required(VERSION 3.20)
project(ib-preflight VERSION 1.2.0 LANGUAGES CXX)

option(BUILD_TESTING "Build the unit tests, if GoogleTest is installed" ON)
option(IBP_WERROR "Treat warnings as errors" OFF)
# srun loads the plugin under the user's LD_LIBRARY_PATH, where an older libstdc++ is common, and
# loading libstdc++ would be most of what the command and the plugin cost at start-up.
option(IBP_STATIC_LIBSTDCXX "Link libstdc++ statically" ON)
option(CMAKE_UNITY_BUILD "Compile each folder as one file, which takes a third of the time" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Distributions name a build type of their own, and pass their own flags.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(GNUInstallDirs)
include(CheckPIESupported)
check_pie_supported()

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -fstack-protector-strong
                    -ffunction-sections -fdata-sections $<$<BOOL:${IBP_WERROR}>:-Werror>)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(LINKER:-z,relro,-z,now,--gc-sections,--as-needed)
if(IBP_STATIC_LIBSTDCXX)
  add_link_options(-static-libstdc++ -static-libgcc)
endif()

if(Slurm_ROOT)
  find_package(Slurm REQUIRED)
else()
  find_package(Slurm)
endif()

if(NOT Slurm_FOUND)
  set(Slurm_PREFIX /usr)
endif()
set(IBP_SCANCEL "${Slurm_PREFIX}/bin/scancel" CACHE FILEPATH "scancel, as compute nodes have it; srun, scontrol and sinfo are beside it")

find_package(Threads REQUIRED)
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp REQUIRED)
find_path(CAP_INCLUDE_DIR sys/capability.h REQUIRED)
# The archive where there is one, since each library that is loaded slows every launch.
find_library(CAP_LIBRARY NAMES libcap.a cap REQUIRED)
# Headers only: these two are loaded at run time, and only by processes without privilege.
find_path(VERBS_INCLUDE_DIR infiniband/verbs.h REQUIRED)
find_path(PMIX_INCLUDE_DIR pmix.h REQUIRED PATH_SUFFIXES pmix
  PATHS "/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/pmix2/include")
include_directories(SYSTEM ${JSON_INCLUDE_DIR} ${CLI11_INCLUDE_DIR} ${CAP_INCLUDE_DIR} ${VERBS_INCLUDE_DIR} ${PMIX_INCLUDE_DIR})
include_directories(common spank)
cmake_path(GET IBP_SCANCEL PARENT_PATH slurm_programs)
set(launch_program "${CMAKE_INSTALL_FULL_LIBEXECDIR}/ib-preflight/launch")
add_compile_definitions(IBP_VERSION="${PROJECT_VERSION}" IBP_SLURM_PROGRAMS="${slurm_programs}")

include(Folders)
add_subdirectory(common)
add_subdirectory(cli)
add_subdirectory(torque)
add_subdirectory(spank)
link_alone(root "$<TARGET_GENEX_EVAL:root,$<TARGET_PROPERTY:root,OBJECTS>>" Threads::Threads ${CAP_LIBRARY} ${CMAKE_DL_LIBS})
add_subdirectory(packaging)
add_subdirectory(docs/man)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
