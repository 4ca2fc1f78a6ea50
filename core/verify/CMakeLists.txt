linalgd_sources(sources *.cc */*.cc)
linalgd_library(linalgd_verify SOURCES ${sources} PUBLIC linalgd_ops)
