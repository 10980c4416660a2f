# The demo's SQL is kept in files and built into the program.
foreach(part schema queries)
  set(file "${CMAKE_CURRENT_SOURCE_DIR}/demo/${part}.sql")
  file(READ "${file}" demo_${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
endforeach()
configure_file(embedded.hpp.in generated/embedded.hpp @ONLY)
target_include_directories(pgwhet_cli PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(pgwhet main.cpp)
target_link_libraries(pgwhet PRIVATE pgwhet_cli pgwhet_options)
add_dependencies(pgwhet pgwhet_extension)
install(TARGETS pgwhet RUNTIME DESTINATION bin)
