add_executable(lift_survey survey.c lifted.c)
target_link_libraries(lift_survey PRIVATE ws_sass_lift ws_prove ws_ptx)
target_include_directories(lift_survey PRIVATE ${PROJECT_SOURCE_DIR}/tests)
