# find_package(vramtrack) gives:
#
#   vramtrack::vramtrack  vramtrack.h, to link to. It adds no run-time dependency.
#   vramtrack::command    the command
#   vramtrack_PRELOAD     the library's path, for LD_PRELOAD
#   vramtrack_add_test    a CTest test that fails when its program goes over a budget
if(CMAKE_VERSION VERSION_LESS 3.18)
    set(vramtrack_FOUND FALSE)
    set(vramtrack_NOT_FOUND_MESSAGE "vramtrack's package needs CMake 3.18 or later.")
    return()
endif()
cmake_policy(VERSION 3.18...3.31)

get_filename_component(_vramtrack_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_vramtrack_prefix "${_vramtrack_prefix}/../../.." ABSOLUTE)
set(vramtrack_PRELOAD "${_vramtrack_prefix}/lib/libvramtrack.so")
if(NOT TARGET vramtrack::vramtrack)
    add_library(vramtrack::vramtrack INTERFACE IMPORTED)
    target_include_directories(vramtrack::vramtrack INTERFACE "${_vramtrack_prefix}/include")
    target_link_libraries(vramtrack::vramtrack INTERFACE ${CMAKE_DL_LIBS})
    add_executable(vramtrack::command IMPORTED)
    set_target_properties(vramtrack::command PROPERTIES
        IMPORTED_LOCATION "${_vramtrack_prefix}/bin/vramtrack")
endif()
unset(_vramtrack_prefix)

function(vramtrack_add_test)
    # Each is the flag of `vramtrack check` with the same name.
    set(budgets MAX_ALLOCATED MAX_FOOTPRINT MAX_CONTEXT MAX_TENSORS MAX_MANAGED MAX_PINNED
                MAX_GROWTH MAX_LEAKED MAX_CONTEXTS BASELINE)
    set(settings ${budgets} SUPPRESS TOLERANCE)
    set(repeated COMPARE ALLOW)
    cmake_parse_arguments(PARSE_ARGV 0 arg "" "NAME;REPORT;WORKING_DIRECTORY;${settings}"
                          "COMMAND;${repeated}")
    if(DEFINED arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "vramtrack_add_test: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
    elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
        message(FATAL_ERROR "vramtrack_add_test: no value for ${arg_KEYWORDS_MISSING_VALUES}")
    elseif(NOT DEFINED arg_NAME OR NOT DEFINED arg_COMMAND)
        message(FATAL_ERROR "vramtrack_add_test needs NAME and COMMAND")
    endif()

    foreach(path arg_BASELINE arg_SUPPRESS)
        if(DEFINED ${path})
            get_filename_component(${path} "${${path}}" ABSOLUTE)
        endif()
    endforeach()
    set(flags "")
    foreach(setting IN LISTS settings repeated)
        string(TOLOWER "${setting}" flag)
        string(REPLACE _ - flag "${flag}")
        foreach(value IN LISTS arg_${setting})
            list(APPEND flags "--${flag}=${value}")
        endforeach()
    endforeach()
    if(NOT flags MATCHES "^--(max|baseline)")
        list(JOIN budgets ", " budgets)
        message(FATAL_ERROR "vramtrack_add_test(${arg_NAME}) needs at least one of ${budgets}")
    endif()

    if(NOT DEFINED arg_REPORT)
        string(REPLACE / _ arg_REPORT "vramtrack.${arg_NAME}.json")
    endif()
    get_filename_component(report "${arg_REPORT}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
    if(NOT DEFINED arg_WORKING_DIRECTORY)
        set(arg_WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    endif()

    # Quoted one by one: a list would lose an empty argument, and split one with a semicolon.
    set(words "")
    foreach(word IN LISTS arg_COMMAND)
        if(words STREQUAL "" AND TARGET "${word}")
            set(word "$<TARGET_FILE:${word}>")
        endif()
        string(APPEND words " [==[${word}]==]")
    endforeach()
    cmake_language(EVAL CODE [[
        add_test(NAME "${arg_NAME}" WORKING_DIRECTORY "${arg_WORKING_DIRECTORY}"
                 COMMAND bash "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/run_and_check.sh"
                         "$<TARGET_FILE:vramtrack::command>" "${report}" ${flags} -- ]] "${words})")
endfunction()
