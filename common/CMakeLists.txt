find_package(Threads REQUIRED)
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
find_library(CAP_LIBRARY cap REQUIRED)
find_path(CAP_INCLUDE_DIR sys/capability.h REQUIRED)
# Headers only: libibverbs is loaded at run time, and only by the probe.
find_path(VERBS_INCLUDE_DIR infiniband/verbs.h REQUIRED)

add_library(core STATIC
  preflight.cpp
  os/files.cpp os/identity.cpp os/process.cpp os/supervisor.cpp os/syslog.cpp os/text.cpp os/tree.cpp
  settings/hostlist.cpp settings/limit.cpp settings/load.cpp settings/plan.cpp settings/settings.cpp
  settings/words.cpp
  limits/limits.cpp limits/origin.cpp
  facts/dat_conf.cpp facts/exercise.cpp facts/gather.cpp facts/host.cpp facts/loopback.cpp
  facts/probe.cpp facts/sysfs.cpp facts/verbs.cpp facts/wire.cpp
  judge/adapters.cpp judge/census.cpp judge/codes.cpp judge/environment.cpp judge/host.cpp
  judge/judge.cpp judge/memlock.cpp judge/ports.cpp judge/supply.cpp judge/unfinished.cpp
  report/json.cpp report/launch.cpp report/monitoring.cpp report/terminal.cpp report/text.cpp)
target_include_directories(core PUBLIC .)
target_include_directories(core SYSTEM PUBLIC "${VERBS_INCLUDE_DIR}" "${JSON_INCLUDE_DIR}" PRIVATE "${CAP_INCLUDE_DIR}")
target_link_libraries(core PRIVATE "${CAP_LIBRARY}" ${CMAKE_DL_LIBS} Threads::Threads)
