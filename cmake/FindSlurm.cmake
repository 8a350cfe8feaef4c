# Finds Slurm's headers; a SPANK plugin links to nothing. Slurm_ROOT names a site's own Slurm.
# Sets Slurm_INCLUDE_DIR, Slurm_PREFIX and Slurm_VERSION (YY.MM).
if(Slurm_ROOT)
  # Never the distribution's headers in place of the site's: the plugin would not load.
  unset(Slurm_INCLUDE_DIR CACHE)
  find_path(Slurm_INCLUDE_DIR slurm/spank.h PATHS "${Slurm_ROOT}" PATH_SUFFIXES include NO_DEFAULT_PATH)
else()
  find_path(Slurm_INCLUDE_DIR slurm/spank.h)
endif()

if(Slurm_INCLUDE_DIR)
  get_filename_component(Slurm_PREFIX "${Slurm_INCLUDE_DIR}" DIRECTORY)
  file(GLOB headers "${Slurm_INCLUDE_DIR}/slurm/slurm_version.h" "${Slurm_INCLUDE_DIR}/slurm/slurm.h")
  foreach(header IN LISTS headers)
    file(STRINGS "${header}" line REGEX "^#define +SLURM_VERSION_NUMBER +0x")
    if(line MATCHES "0x(..)(..)..")
      math(EXPR year "0x${CMAKE_MATCH_1}")
      math(EXPR month "100 + 0x${CMAKE_MATCH_2}")
      string(SUBSTRING "${month}" 1 2 month)
      set(Slurm_VERSION "${year}.${month}")
    endif()
  endforeach()
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Slurm REQUIRED_VARS Slurm_INCLUDE_DIR Slurm_VERSION VERSION_VAR Slurm_VERSION)
