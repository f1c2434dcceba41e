add_subdirectory(llvm)

add_library(xp_logfmt STATIC io.c writer.c)
