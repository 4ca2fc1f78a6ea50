linalgd_sources(sources *.cc */*.cc)
linalgd_library(linalgd_engine SOURCES ${sources} PUBLIC linalgd_backend linalgd_graph Threads::Threads PRIVATE absl::hash)
