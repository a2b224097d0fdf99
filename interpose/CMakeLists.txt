file(GLOB sources CONFIGURE_DEPENDS */*.c */*.S)
add_library(vramtrack_library SHARED ${sources})
target_include_directories(vramtrack_library PRIVATE . ${UTHASH_INCLUDE})
target_link_libraries(vramtrack_library PRIVATE vramtrack_headers vramtrack_warnings
                      Threads::Threads ${CMAKE_DL_LIBS})
# Exceptions pass through hooks. The compiler refers to what unwinding.c defines only as it writes
# machine code, which is too late for link-time optimization to see.
target_compile_options(vramtrack_library PRIVATE -fexceptions)
# Any other model needs __tls_get_addr from ld.so, which may allocate inside a hook.
target_compile_options(vramtrack_library PRIVATE -ftls-model=initial-exec)
set_source_files_properties(base/unwinding.c PROPERTIES COMPILE_OPTIONS -fno-lto)
# Our own references must reach our own hooks, and the exit handler must outlive any dlclose.
target_link_options(vramtrack_library PRIVATE -Wl,-Bsymbolic -Wl,-z,nodelete -Wl,-z,now -Wl,-z,defs
                    -Wl,--as-needed -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(vramtrack_library PROPERTIES
    OUTPUT_NAME vramtrack C_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# An allocation passes through some fifty small functions, and joining them saves a quarter of its
# cost. The warning is about strnlen with a bound beyond the buffer, which is sound.
include(CheckIPOSupported)
check_ipo_supported(RESULT can_join LANGUAGES C)
if(can_join AND CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_GREATER 10
   AND CMAKE_BUILD_TYPE MATCHES Rel)
    set(joining -O3 -flto=auto -fno-plt --param=max-inline-insns-auto=120 --param=inline-unit-growth=100)
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
        # gcc would clear small structs with a string instruction, which takes 10 ns to start.
        list(APPEND joining -mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign)
    endif()
    target_compile_options(vramtrack_library PRIVATE ${joining})
    target_link_options(vramtrack_library PRIVATE ${joining} -Wno-stringop-overread)
endif()
