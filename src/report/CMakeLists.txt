opbench_library(report FOLDERS tables page cases PUBLIC opbench_results opbench_stats PRIVATE opbench_os fmt::fmt spdlog::spdlog)

# The page's style and scripts are put into page.html, and that into a string in the program.
set(script "")
foreach(name elements charts axes shares saving variants history page)
  file(READ page/${name}.js part)
  string(APPEND script "${part}")
endforeach()
file(READ page/page.css style)
file(READ page/page.html template)
string(CONFIGURE "${template}" template @ONLY)
file(CONFIGURE OUTPUT page_template.h @ONLY
     CONTENT "inline constexpr const char* page_template = R\"page(@template@)page\";\n")
file(GLOB parts page/*.js page/*.css page/*.html)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${parts})
target_include_directories(opbench_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
