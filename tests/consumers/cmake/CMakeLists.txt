cmake_minimum_required(VERSION 4.4)
project(consumer C)

find_package(weft 0.1 REQUIRED)

add_executable(hello ../hello.c)
target_link_libraries(hello PRIVATE weft::weft)
add_executable(event ../event.c)
target_link_libraries(event PRIVATE weft::event)
add_executable(allocator ../allocator.c)
target_link_libraries(allocator PRIVATE weft::jemalloc ${CMAKE_DL_LIBS})
