cmake_minimum_required(VERSION 3.25)
project(profmill VERSION 0.2.0 LANGUAGES C)

option(PROFMILL_WERROR "Treat warnings as errors" OFF)
option(PROFMILL_TESTS "Build the unit tests, and with PROFMILL_SANITIZE the fuzz targets" OFF)
option(PROFMILL_SANITIZE "Build with ASan and UBSan (Clang)" OFF)
option(PROFMILL_FUZZ "With PROFMILL_SANITIZE: let coverage of the library guide the fuzz targets" OFF)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Linked statically, so that pipeline/cli/process.c can set it up before it reads the environment.
find_library(STATIC_GOMP libgomp.a PATHS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
if(STATIC_GOMP)
    set(OpenMP_gomp_LIBRARY ${STATIC_GOMP})
endif()
find_package(OpenMP REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
    capstone jansson libdeflate libelf libisal liblz4 libmd libxxhash libzstd yaml-0.1 zlib)
find_library(IBERTY iberty REQUIRED)

if(PROFMILL_SANITIZE)
    add_compile_options(-O1 -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
        $<$<BOOL:${PROFMILL_FUZZ}>:-fsanitize=fuzzer-no-link>)
    add_link_options(-fsanitize=address,undefined)
endif()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS base/*.c formats/*.c stages/*.c)
add_library(profmill_library STATIC ${library_sources})
target_include_directories(profmill_library PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(profmill_library PUBLIC _GNU_SOURCE)
# A fused multiply-add would round the pre-inliner's thresholds differently on different machines.
target_compile_options(profmill_library PUBLIC
    -Wall -Wextra -Wconversion -Wshadow -ffp-contract=off $<$<BOOL:${PROFMILL_WERROR}>:-Werror>)
# An enumeration is how C17 names an integer constant, and Clang takes a division by one for a mistake.
target_compile_options(profmill_library PUBLIC $<$<C_COMPILER_ID:Clang>:-Wno-enum-float-conversion>)
target_link_libraries(profmill_library PUBLIC OpenMP::OpenMP_C PkgConfig::LIBRARIES ${IBERTY} m)

file(GLOB_RECURSE pipeline_sources CONFIGURE_DEPENDS pipeline/*.c)
add_executable(profmill ${pipeline_sources})
target_compile_definitions(profmill PRIVATE PROFMILL_VERSION="${PROJECT_VERSION}")
target_link_libraries(profmill PRIVATE profmill_library)
set_source_files_properties(pipeline/show/json_records.c PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
# The shared jemalloc loads the C++ library, which adds half to a small job. A sanitizer brings its own allocator.
if(NOT PROFMILL_SANITIZE)
    find_library(JEMALLOC libjemalloc_pic.a REQUIRED)
    target_link_libraries(profmill PRIVATE ${JEMALLOC})
    target_link_options(profmill PRIVATE -umalloc) # Link-time optimization would hide that it is needed.
endif()
include(pipeline/report/pages/embed.cmake)

add_subdirectory(packaging)
if(PROFMILL_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
