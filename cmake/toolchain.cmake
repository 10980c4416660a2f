# Builds with the environment that `make` creates, and needs nothing from the shell's own.
get_filename_component(PGWHET_ENV "${CMAKE_CURRENT_LIST_DIR}/../.env/main" REALPATH)
file(GLOB CMAKE_CXX_COMPILER "${PGWHET_ENV}/bin/*-conda-linux-gnu-g++")
set(CMAKE_CXX_COMPILER_LAUNCHER
    "${PGWHET_ENV}/bin/ccache;base_dir=${CMAKE_SOURCE_DIR};hash_dir=false;compiler_check=content"
    "sloppiness=pch_defines,time_macros")
set(CMAKE_MAKE_PROGRAM "${PGWHET_ENV}/bin/ninja" CACHE FILEPATH "")
set(CMAKE_PREFIX_PATH "${PGWHET_ENV}")
set(CMAKE_CXX_FLAGS_RELEASE "-O2" CACHE STRING "")
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g1" CACHE STRING "")
