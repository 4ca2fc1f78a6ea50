linalgd_library(linalgd_load
  SOURCES
    arrivals.cc determinant_recipes.cc histogram.cc latency_chart.cc phase.cc problem.cc rate_search.cc recipes.cc
    report_csv.cc report_html.cc report_text.cc results.cc runner.cc solver_recipes.cc sparse_recipes.cc sparsity.cc
    step.cc thresholds.cc units.cc workload.cc
  PUBLIC linalgd::client Threads::Threads)

add_executable(linalg-load flags.cc main.cc report_json.cc)
target_link_libraries(linalg-load PRIVATE linalgd_load absl::time CLI11::CLI11 nlohmann_json::nlohmann_json)
# No hot loop is in these files, and their libraries are slow to optimize.
set_source_files_properties(flags.cc report_json.cc PROPERTIES COMPILE_OPTIONS -Og)
