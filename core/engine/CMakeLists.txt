linalgd_library(linalgd_engine
  SOURCES backend_loader.cc
  PUBLIC linalgd_ops Threads::Threads
  PRIVATE ${CMAKE_DL_LIBS})
