# The page of `--html`. All that is in page/ goes into the library as one text, together with Chart.js.
find_file(TIR2CL_CHART_JS chart.min.js
  PATH_SUFFIXES share/javascript/chart.js lib/node_modules/chart.js/dist
  DOC "chart.min.js of Chart.js 3.9, which draws the plots of --html")
if(EXISTS "${TIR2CL_CHART_JS}")
  file(READ ${TIR2CL_CHART_JS} chart_js)
endif()
if(NOT chart_js MATCHES "Chart\\.js v3\\.9\\.")
  message(FATAL_ERROR "The plots of --html need chart.min.js of Chart.js 3.9. Install Debian's libjs-chart.js, or run "
    "`npm install --global chart.js@3.9.1` in the conda environment, or name the file with -DTIR2CL_CHART_JS=PATH.")
endif()

set(scripts page/text.js page/plots.js page/code.js page/data.js page/summary.js page/times.js page/kernels.js
  page/main.js)
foreach(file IN LISTS scripts)
  file(READ ${file} part)
  string(APPEND script "${part}")
endforeach()
file(READ page/page.css style)
file(READ page/chart.js.LICENSE chart_js_license)
file(READ page/page.html page)
string(CONFIGURE "${page}" page @ONLY)
file(READ roofs.cl roofs)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  ${TIR2CL_CHART_JS} ${scripts} page/chart.js.LICENSE page/page.css page/page.html roofs.cl)
configure_file(assets.cpp.in assets.cpp @ONLY)

tir2cl_library(report
  SOURCES
    ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp
    excerpts.cpp
    page.cpp
    registers.cpp
    report.cpp
    roofs.cpp
    sides.cpp
    tracing.cpp
  LINKS tir2cl_adreno tir2cl_check tir2cl_tune)
target_link_libraries(tir2cl_report PRIVATE nlohmann_json::nlohmann_json)
