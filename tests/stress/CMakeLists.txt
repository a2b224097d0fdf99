function(stress name source)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE sim_driver ${ARGN})
endfunction()

function(stress_library name source)
    add_library(${name} SHARED ${source})
    target_link_libraries(${name} PRIVATE sim_headers ${ARGN})
endfunction()

# The same shapes of frame, with and without frame pointers.
foreach(level 0 2)
    stress(shapes_O${level} shapes.c)
    target_compile_options(shapes_O${level} PRIVATE -O${level})
endforeach()

stress(small_stacks small_stacks.c)
stress(processes processes.c sim_runtime)
stress(threads threads.c sim_runtime)
stress(racy_if_we_are threads.c sim_runtime)
target_compile_options(racy_if_we_are PRIVATE -fsanitize=thread)
target_link_options(racy_if_we_are PRIVATE -fsanitize=thread)

# It links neither the driver nor the runtime, and finds its plugins by $ORIGIN.
add_executable(loads loads.c)
target_link_libraries(loads PRIVATE sim_headers)
target_link_options(loads PRIVATE -Wl,--enable-new-dtags)
set_target_properties(loads PROPERTIES BUILD_RPATH $ORIGIN)
stress_library(early early.c sim_driver)
stress_library(early_static early.c sim_runtime_static)
target_compile_definitions(early_static PRIVATE BY_RUNTIME)
stress_library(scarcity scarcity.c)
stress_library(walk_watch walk_watch.c)

stress_library(quota quota.cpp)
add_executable(unwinds unwinds.cpp)
target_link_libraries(unwinds PRIVATE quota -Wl,--no-as-needed sim_driver)
