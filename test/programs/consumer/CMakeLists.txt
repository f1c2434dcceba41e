cmake_minimum_required(VERSION 3.16)
project(consumer C)

find_package(xray_preload 1 REQUIRED)

add_executable(every_function app.c)
xray_preload_instrument(every_function)

add_executable(only_loops app.c)
xray_preload_instrument(only_loops THRESHOLD 200)

add_executable(linked app.c)
xray_preload_instrument(linked LINK)
