# Finds what the product is built with, and names all that is missing in one message.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
    message(FATAL_ERROR "vramtrack runs on Linux only.")
endif()

set(missing "")
set(modules libdw libelf jansson zlib ncursesw libevent_extra libevent_core)
find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
    foreach(module ${modules})
        pkg_check_modules(has_${module} QUIET ${module})
        if(NOT has_${module}_FOUND)
            list(APPEND missing ${module})
        endif()
    endforeach()
else()
    list(APPEND missing pkg-config)
endif()

find_path(UTHASH_INCLUDE uthash.h)
if(NOT UTHASH_INCLUDE)
    list(APPEND missing uthash)
endif()
find_library(IBERTY iberty)
find_path(IBERTY_INCLUDE demangle.h PATH_SUFFIXES libiberty)
if(NOT IBERTY OR NOT IBERTY_INCLUDE)
    list(APPEND missing libiberty)
endif()

if(missing)
    list(JOIN missing ", " missing)
    message(FATAL_ERROR
        "Building vramtrack needs the development files of: ${missing}.\n"
        " Debian, Ubuntu: apt-get install pkg-config libdw-dev libelf-dev libevent-dev"
        " libiberty-dev libjansson-dev libncurses-dev uthash-dev zlib1g-dev\n"
        " Without root, install the wheel or the tarball, which need none of them.")
endif()
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET ${modules})
