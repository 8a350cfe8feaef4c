install(FILES ib_preflight.nhc DESTINATION "${CMAKE_INSTALL_DATADIR}/ib-preflight")
