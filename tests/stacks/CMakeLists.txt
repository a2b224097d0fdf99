add_executable(foreign_stacks foreign_stacks.c)
target_link_libraries(foreign_stacks PRIVATE sim_driver)
target_compile_options(foreign_stacks PRIVATE -O2)
