add_executable(pgwhet_keeper account.cpp cluster.cpp main.cpp process.cpp)
set_target_properties(pgwhet_keeper PROPERTIES OUTPUT_NAME keeper RUNTIME_OUTPUT_DIRECTORY "${PGWHET_PRIVATE_DIR}"
                                               INSTALL_RPATH "$ORIGIN/postgres/lib")
target_link_libraries(pgwhet_keeper PRIVATE pgwhet_options)
install(TARGETS pgwhet_keeper RUNTIME DESTINATION lib/pgwhet)
