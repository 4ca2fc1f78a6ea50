linalgd_sources(sources *.cc */*.cc)
linalgd_library(linalgd_ops SOURCES ${sources} PUBLIC linalgd_sparse)
