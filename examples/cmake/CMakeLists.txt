cmake_minimum_required(VERSION 3.16)
project(median VERSION 0.1.0 LANGUAGES CXX)

add_library(median median.cc)

enable_testing()
add_executable(median_test median_test.cc)
target_link_libraries(median_test median)
add_test(NAME odd_count COMMAND median_test 2 3 1 2)
add_test(NAME even_count COMMAND median_test 2.5 4 1 3 2)
