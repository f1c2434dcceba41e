add_library(xp_sys STATIC sys.c ${XP_CPU}/syscall.S)
