install(FILES alerts.yml ib-preflight.conf ib_preflight.nhc DESTINATION "${CMAKE_INSTALL_DATADIR}/ib-preflight")
install(FILES completion.bash RENAME ib-preflight DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
install(FILES ../README.md ../CHANGELOG.md TYPE DOC)
install(DIRECTORY ../docs TYPE DOC PATTERN man EXCLUDE)
