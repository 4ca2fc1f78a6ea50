linalgd_library(linalgd_engine
  SOURCES
    backend_loader.cc cost_model.cc engine.cc execution.cc fingerprint.cc lane_pool.cc memory_budget.cc
    pattern_analyzer.cc placement.cc plan.cc program_limits.cc quotas.cc replay_log.cc resident_store.cc resources.cc
    tensor_source.cc tiled_step.cc transfer.cc written_ranges.cc
  PUBLIC linalgd_ops Threads::Threads
  PRIVATE absl::hash ${CMAKE_DL_LIBS})
