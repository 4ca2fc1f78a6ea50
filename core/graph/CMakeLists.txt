linalgd_sources(sources *.cc)
linalgd_library(linalgd_graph SOURCES ${sources} PUBLIC linalgd_tensor)
