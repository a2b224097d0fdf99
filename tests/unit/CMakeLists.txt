find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka IMPORTED_TARGET cmocka)
if(cmocka_FOUND AND NOT CMAKE_CROSSCOMPILING)
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    add_executable(unit ${sources})
    target_link_libraries(unit PRIVATE vramtrack_tools PkgConfig::cmocka)

    # The library's books and meter, without its hooks. meter.c stands in for NVML.
    set(library ${PROJECT_SOURCE_DIR}/interpose)
    file(GLOB sources CONFIGURE_DEPENDS
         library/*.c ${library}/base/*.c ${library}/ledger/*.c ${library}/meter/*.c)
    list(FILTER sources EXCLUDE REGEX "/(nvml|unwinding)\\.c$")
    add_executable(library_unit ${sources})
    target_include_directories(library_unit PRIVATE . ${library} ${UTHASH_INCLUDE})
    target_compile_options(library_unit PRIVATE -O0)
    target_link_libraries(library_unit PRIVATE vramtrack_headers PkgConfig::cmocka
                          Threads::Threads ${CMAKE_DL_LIBS})
endif()
