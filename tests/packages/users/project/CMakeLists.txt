# A user's project, for test_cmake.py. DRIVER is the simulator, and PLANTED adds a regression.
cmake_minimum_required(VERSION 3.18)
project(app LANGUAGES C)
enable_testing()
find_package(vramtrack 0.1 REQUIRED)

add_executable(app app.c)
target_link_libraries(app PRIVATE vramtrack::vramtrack ${DRIVER})
target_compile_options(app PRIVATE -g)
target_compile_definitions(app PRIVATE PLANTED=$<BOOL:${PLANTED}>)

vramtrack_add_test(NAME budget COMMAND app MAX_ALLOCATED 100MiB MAX_CONTEXTS 1)
vramtrack_add_test(NAME leaks COMMAND app MAX_LEAKED 0 REPORT "no leaks.json")
vramtrack_add_test(NAME known_leaks COMMAND app MAX_LEAKED 0 MAX_GROWTH 0 MAX_MANAGED 0 MAX_PINNED 0
                   SUPPRESS known.supp)
vramtrack_add_test(NAME baseline COMMAND app BASELINE baseline.json TOLERANCE 1MiB)
vramtrack_add_test(NAME contexts COMMAND app BASELINE baseline.json COMPARE context contexts)
vramtrack_add_test(NAME roomy COMMAND app "a b" "" "c;d" -- MAX_FOOTPRINT 1GiB)
set_tests_properties(roomy PROPERTIES ENVIRONMENT STATUS=0)
vramtrack_add_test(NAME program_fails COMMAND env STATUS=9 $<TARGET_FILE:app> MAX_FOOTPRINT 1GiB)
vramtrack_add_test(NAME no_cuda COMMAND true MAX_FOOTPRINT 1GiB)
