cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(LINALGD_URL)
  include(FetchContent)
  FetchContent_Declare(linalgd GIT_REPOSITORY ${LINALGD_URL} GIT_TAG ${LINALGD_COMMIT})
  FetchContent_MakeAvailable(linalgd)
else()
  find_package(linalgd 0.1 REQUIRED)
endif()

add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE linalgd::client)
