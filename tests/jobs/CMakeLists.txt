foreach(name job churn stepped steps)
    add_executable(${name} ${name}.c)
    target_include_directories(${name} PRIVATE ../programs)
    target_link_libraries(${name} PRIVATE sim_runtime sim_driver Threads::Threads)
endforeach()

# One program before and after a change that moves its code and nothing else.
foreach(name model_before model_after)
    add_executable(${name} model.c)
    target_include_directories(${name} PRIVATE ../programs)
    target_link_libraries(${name} PRIVATE sim_runtime)
endforeach()
target_compile_options(model_before PRIVATE -O0)
target_compile_options(model_after PRIVATE -DMOVED -O2 -fno-optimize-sibling-calls)

# One program as it is written, with main's body moved into a function, and optimized.
foreach(name layout_plain layout_moved layout_optimized)
    add_executable(${name} layout.c)
    target_include_directories(${name} PRIVATE ../programs)
    target_link_libraries(${name} PRIVATE sim_runtime)
endforeach()
target_compile_options(layout_plain PRIVATE -O0)
target_compile_options(layout_moved PRIVATE -O0 -DMOVED)
target_compile_options(layout_optimized PRIVATE -O2)
