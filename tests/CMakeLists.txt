# Each unit/test_*.c is a cmocka program, and each fuzz/fuzz_*.c a libFuzzer target. ctest runs the first kind and
# replays fuzz/corpus/NAME/ through the second. The end-to-end tests belong to pytest.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS unit_tests)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE profmill_library PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name})
    # libomp leaks when a team outgrows the room that this setting reserves.
    set_tests_properties(${name} PROPERTIES ENVIRONMENT OMP_NUM_THREADS=64)
endforeach()

# Beside profmill, where the end-to-end tests look for it.
add_executable(list_program tools/list_program.c)
target_link_libraries(list_program PRIVATE profmill_library)
set_target_properties(list_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(NOT PROFMILL_SANITIZE)
    return()
endif()

file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(source IN LISTS fuzz_targets)
    cmake_path(GET source STEM name)
    string(REGEX REPLACE "^fuzz_" "" topic ${name})
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE profmill_library)
    target_compile_options(${name} PRIVATE -fsanitize=fuzzer)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    # libFuzzer adds to the first folder, so the stored corpus comes second.
    set(findings ${CMAKE_CURRENT_BINARY_DIR}/corpus/${topic})
    file(MAKE_DIRECTORY ${findings})
    file(GLOB stored LIST_DIRECTORIES true CONFIGURE_DEPENDS fuzz/corpus/${topic})
    add_test(NAME ${name} COMMAND ${name} -runs=0 ${findings} ${stored})
endforeach()
