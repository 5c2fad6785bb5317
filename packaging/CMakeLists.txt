include(GNUInstallDirs)

install(TARGETS profmill)
install(FILES profmill.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME profmill)
install(FILES ../README.md ../CHANGELOG.md TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)

# The names of the tools that profmill replaces get a folder of their own, so that they shadow nothing until it is put
# on the PATH. The build folder has them too.
set(links_folder ${CMAKE_INSTALL_LIBEXECDIR}/profmill)
file(RELATIVE_PATH program ${CMAKE_INSTALL_FULL_LIBEXECDIR}/profmill ${CMAKE_INSTALL_FULL_BINDIR}/profmill)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/drop-in)
foreach(name llvm-profgen llvm-profdata create_llvm_prof create_gcov)
    file(CREATE_LINK ../profmill ${PROJECT_BINARY_DIR}/drop-in/${name} SYMBOLIC)
    file(CREATE_LINK ${program} ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${links_folder})
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The profmill maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "turns perf branch traces into compiler sample profiles")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "profmill makes the AutoFDO and CSSPGO profiles that Clang, rustc and GCC
optimize with. It replaces llvm-profgen, create_llvm_prof, create_gcov and
the sample and MemProf parts of llvm-profdata.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "linux-perf, slurm-client")
include(CPack)
