add_library(xp_text STATIC text.c)
