# Joins start.html and a page's own part, puts the style sheet and scripts that they link into them, and writes the
# bytes as the body of a C array. This happens while configuring, so that the linters need no build.
file(GLOB page_sources ${CMAKE_CURRENT_LIST_DIR}/*.html ${CMAKE_CURRENT_LIST_DIR}/*.css ${CMAKE_CURRENT_LIST_DIR}/*.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_sources})

function(inline_links pattern element)
    string(REGEX MATCHALL "${pattern}" links "${page}")
    foreach(link IN LISTS links)
        string(REGEX REPLACE "${pattern}" "\\1" name "${link}")
        file(READ ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name} contents)
        string(REPLACE "${link}" "<${element}>\n${contents}</${element}>" page "${page}")
    endforeach()
    set(page "${page}" PARENT_SCOPE)
endfunction()

function(embed_page name)
    file(READ ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/start.html start)
    file(READ ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name} page)
    string(PREPEND page "${start}")
    inline_links("<link rel=\"stylesheet\" href=\"([a-z_.]+)\">" style)
    inline_links("<script src=\"([a-z_.]+)\"></script>" script)
    string(HEX "${page}" digits)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/pages/${name}.bytes CONTENT "${bytes}")
endfunction()

embed_page(profile.html)
embed_page(batch.html)
target_include_directories(profmill PRIVATE ${PROJECT_BINARY_DIR}/pages)
